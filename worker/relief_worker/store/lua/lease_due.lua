-- Renews the leases on the calls that a dispatcher holds, and leases it those that are due.
for _, id in ipairs(args.held) do redis.call('ZADD', args.key, 'XX', now + args.lease, id) end
local ids = redis.call('ZRANGEBYSCORE', args.key, '-inf', now, 'LIMIT', 0, 500)
for _, id in ipairs(ids) do redis.call('ZADD', args.key, now + args.lease, id) end
return ids
