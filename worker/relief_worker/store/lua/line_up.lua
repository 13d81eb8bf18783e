-- Puts resting work back in line, and returns how many messages the queue lacks.
local queued = QUEUED .. args.queue
for _, id in ipairs(redis.call('ZRANGEBYSCORE', queued, 0, 0, 'LIMIT', 0, 500)) do
  dequeue(id)
  line_up(id)
end
return redis.call('ZCOUNT', queued, 1, '+inf') - redis.call('LLEN', MESSAGES .. args.queue)
