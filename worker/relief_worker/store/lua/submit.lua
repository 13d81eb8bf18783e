-- Writes new work, unless its idempotency key is taken or its tenant has too much.
local id, work = args.id, args.fields
if args.idempotency and redis.call('EXISTS', args.idempotency) == 1 then return 'repeat' end
if is_stale() then return 'stale' end
if redis.call('SCARD', UNFINISHED .. work.tenant) >= args.max_queued then return 'busy' end

redis.call('HSET', WORK .. id, 'status', 'queued', 'created_at', now)
for name, value in pairs(work) do redis.call('HSET', WORK .. id, name, value) end
redis.call('SADD', UNFINISHED .. work.tenant, id)
redis.call('ZADD', QUEUED .. work.queue, now, id)
run(args.writes)
return redis.call('HGETALL', WORK .. id)
