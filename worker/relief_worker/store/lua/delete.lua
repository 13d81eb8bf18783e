local id = args.id
if not field(id, 'status') then return end
if is_unfinished(id) then finish(id, 'cancelled') end

redis.call('ZREM', EXPIRY, id)
run(cjson.decode(field(id, 'on_delete')))
redis.call('DEL', WORK .. id)
redis.call('ZADD', GARBAGE, now, id)
