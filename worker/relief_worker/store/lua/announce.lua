local key = PRESENT .. args.role
redis.call('ZREMRANGEBYSCORE', key, '-inf', now)
redis.call('ZADD', key, now + args.lifetime, args.node)
redis.call('PEXPIRE', key, args.lifetime)
redis.call('SETNX', FORMAT, FORMAT_VERSION)
