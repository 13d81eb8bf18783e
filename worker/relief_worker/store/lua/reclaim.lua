-- Takes work from workers that have gone silent, and gives up on work that keeps losing them.
local lapsed = redis.call('ZRANGEBYSCORE', LEASES, '-inf', now, 'LIMIT', 0, 500)
for _, id in ipairs(lapsed) do
  requeue(id)
  redis.call('HINCRBY', METRICS, 'leases_lost|kind=' .. field(id, 'kind'), 1)
  if redis.call('HINCRBY', WORK .. id, 'losses', 1) >= args.max_attempts then
    finish(id, 'failed')
    redis.call('HSET', WORK .. id, 'error', args.error)
  end
end
return lapsed
