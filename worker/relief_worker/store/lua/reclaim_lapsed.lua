-- Takes work from workers that have gone silent.

-- After a gap in the sweeps, the silence may be Redis's own, or that of a machine that slept. So
-- every worker first gets the time to come back from a timeout and renew.
local swept = PRESENT .. 'sweep'
if redis.call('DEL', swept) == 0 then
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', LEASES, '-inf', now + 4000)) do
    redis.call('ZADD', LEASES, now + 4000, id)
  end
end
redis.call('SET', swept, '', 'PX', 3000)

local lapsed = redis.call('ZRANGEBYSCORE', LEASES, '-inf', now, 'LIMIT', 0, 500)
for _, id in ipairs(lapsed) do lose_attempt(id) end
return lapsed
