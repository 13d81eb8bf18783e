-- Writes new work, unless its idempotency key is taken or its tenant has too much.
local id, work = args.id, args.fields
if args.idempotency and redis.call('EXISTS', args.idempotency) == 1 then return 'repeat' end
if objection() then return objection() end
if redis.call('SCARD', UNFINISHED .. work.tenant) >= args.max_queued then return 'busy' end

redis.call('HSET', WORK .. id, 'status', 'queued', 'created_at', now)
for name, value in pairs(work) do redis.call('HSET', WORK .. id, name, value) end
redis.call('SADD', UNFINISHED .. work.tenant, id)
line_up(id)
apply_update()
return redis.call('HGETALL', WORK .. id)
