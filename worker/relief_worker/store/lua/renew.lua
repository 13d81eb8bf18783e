if not holds_lease() then return false end

redis.call('ZREM', LEASES, args.id)
redis.call('ZADD', LEASES, now + args.lease, args.id)
-- A later attempt starts from 0, and a progress bar should not go back.
local progress = math.max(args.progress, tonumber(field(args.id, 'progress') or 0))
redis.call('HSET', WORK .. args.id, 'progress', progress, 'eta_seconds', args.eta_seconds)
return true
