-- Joins a shared job, or renews the lease. A helper is refused if its node is there already.
local participants = PARTICIPANTS .. args.id
if not is_unfinished(args.id) then return 'refused' end

redis.call('ZREMRANGEBYSCORE', participants, '-inf', now)
if args.helper and not redis.call('ZSCORE', participants, args.participant) then
  for _, other in ipairs(redis.call('ZRANGE', participants, 0, -1)) do
    if other:match('^[^/]*') == args.participant:match('^[^/]*') then return 'refused' end
  end
end
redis.call('ZADD', participants, now + args.lease, args.participant)

-- Work that a free slot could have taken is gone from the queue within a second.
local waiting = redis.call('ZCOUNT', QUEUED .. field(args.id, 'queue'), 1, now - 1000)
return waiting > 0 and 'others wait' or 'welcome'
