"""What a Redis ACL user must be allowed, as harmless calls in which `@` stands for a key."""

# Lua does not roll back, so a script first makes sure of all these, where Redis can tell it.
IN_SCRIPTS = [
    *("SET @ 0", "SETNX @ 0", "GET @", "EXISTS @", "PEXPIRE @ 1000", "TIME"),
    *("HSET @ 0 0", "HSETNX @ 0 0", "HINCRBY @ 0 0", "HINCRBYFLOAT @ 0 0", "HDEL @ 0"),
    *("HGET @ 0", "HGETALL @", "HEXISTS @ 0", "HKEYS @", "HLEN @"),
    *("SADD @ 0", "SREM @ 0", "SCARD @", "SMEMBERS @", "SRANDMEMBER @"),
    *("RPUSH @ 0", "LPOP @", "LREM @ 0 0", "LTRIM @ 0 0", "LLEN @"),
    *("ZADD @ 0 0", "ZREM @ 0", "ZPOPMIN @", "ZREMRANGEBYSCORE @ 0 0", "ZSCORE @ 0"),
    *("ZCOUNT @ 0 0", "ZRANGE @ 0 0", "ZRANGEBYSCORE @ 0 0", "DEL @"),
]
ELSEWHERE = [
    *("HMGET @ 0", "LRANGE @ 0 0", "LINDEX @ 0", "ZCARD @", "ZREVRANGEBYLEX @ - +", "PING"),
    *("LPUSH @ 0", "BRPOP @ 0.01", "MULTI", "EXEC"),  # Celery's
    *("SCRIPT LOAD return", "EVALSHA 0 0"),
]
