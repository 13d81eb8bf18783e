-- Leases queued work to one attempt. Every other copy of its message finds nothing to do.
local id = args.id
if field(id, 'status') ~= 'queued' then return false end

local queue = field(id, 'queue')
local sent = redis.call('ZSCORE', QUEUED .. queue, id)
redis.call('ZREM', QUEUED .. queue, id)
redis.call('ZADD', REACHED, 'GT', sent, queue)
redis.call('ZADD', LEASES, now + args.lease, id)
redis.call('HSET', WORK .. id, 'status', 'running', 'token', args.token)
redis.call('HSETNX', WORK .. id, 'started_at', now)
return redis.call('HGETALL', WORK .. id)
