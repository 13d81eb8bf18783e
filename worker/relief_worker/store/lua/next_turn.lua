-- Takes the oldest work of the line whose turn it is. It rests until it is claimed, so a worker
-- that dies in between loses nothing.
local line = redis.call('LPOP', ROTATION .. args.queue)
if not line then return false end
local id = redis.call('ZPOPMIN', line)[1]
if redis.call('EXISTS', line) == 1 then redis.call('RPUSH', ROTATION .. args.queue, line) end
redis.call('ZADD', QUEUED .. args.queue, 0, id)
return id
