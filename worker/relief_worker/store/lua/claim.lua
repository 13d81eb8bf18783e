-- Leases queued work to one attempt.
local id = args.id
if field(id, 'status') ~= 'queued' then return false end

dequeue(id)
redis.call('ZADD', LEASES, now + args.lease, id)
redis.call('HSET', WORK .. id, 'status', 'running', 'token', args.token, 'holder', args.holder)
redis.call('HSETNX', WORK .. id, 'started_at', now)
return redis.call('HGETALL', WORK .. id)
