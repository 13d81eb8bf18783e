-- Joins a job's crew, or renews the membership. A guest is refused if its node is there already.
local crew = CREW .. args.id
if not is_unfinished(args.id) then return 'refused' end

redis.call('ZREMRANGEBYSCORE', crew, '-inf', now)
if args.guest and not redis.call('ZSCORE', crew, args.member) then
  for _, member in ipairs(redis.call('ZRANGE', crew, 0, -1)) do
    if member:match('^[^/]*') == args.member:match('^[^/]*') then return 'refused' end
  end
end
redis.call('ZADD', crew, now + args.lease, args.member)

-- Work that a free slot could have taken is gone from the queue within a second.
local waiting = redis.call('ZCOUNT', QUEUED .. field(args.id, 'queue'), 1, now - 1000)
return waiting > 0 and 'others wait' or 'welcome'
