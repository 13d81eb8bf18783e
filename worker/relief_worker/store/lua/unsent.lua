-- Finds queued work that has no message, and marks it as sent now. Messages are taken in order,
-- so one is lost if the list is empty or a much later one has been claimed.
local key, horizon = QUEUED .. args.queue, now
if redis.call('LLEN', MESSAGES .. args.queue) > 0 then
  horizon = tonumber(redis.call('ZSCORE', REACHED, args.queue) or 0)
end

local ids = redis.call('ZRANGEBYSCORE', key, 0, math.max(horizon - args.grace, 0), 'LIMIT', 0, 500)
for _, id in ipairs(ids) do redis.call('ZADD', key, now, id) end
return ids
