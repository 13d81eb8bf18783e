-- Runs before every script.
--
-- A full Redis refuses a script at its first write if that write adds data, and never later. So
-- scripts that take on something new begin by adding, and those that carry work on or end it
-- begin by removing.

-- A role that started before Redis has not checked the format.
if (redis.call('GET', FORMAT) or FORMAT_VERSION) ~= FORMAT_VERSION then
  return redis.error_reply('FORMAT the stored data is of another release')
end

local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function field(id, name)
  return redis.call('HGET', WORK .. id, name)
end

local function run(commands)
  for _, command in ipairs(commands) do redis.call(unpack(command)) end
end

local function is_stale()
  for _, required in ipairs(args.requires) do
    if (redis.call('HGET', required[1], required[2]) or '') ~= required[3] then return true end
  end
  return false
end

local function is_unfinished(id)
  local status = field(id, 'status')
  return status == 'queued' or status == 'running'
end

local function holds_lease()
  return field(args.id, 'status') == 'running' and field(args.id, 'token') == args.token
end

-- A send time of 0 makes the next sweep send a message.
local function requeue(id)
  redis.call('ZREM', LEASES, id)
  redis.call('HDEL', WORK .. id, 'token', 'eta_seconds')
  redis.call('HSET', WORK .. id, 'status', 'queued')
  redis.call('ZADD', QUEUED .. field(id, 'queue'), 0, id)
end

local function count_ending(id, status)
  local kind, started = field(id, 'kind'), field(id, 'started_at')
  redis.call('HINCRBY', METRICS, 'work_ended|kind=' .. kind .. '|status=' .. status, 1)
  if status ~= 'succeeded' then return end
  local seconds = math.max(now - started, 1) / 1000
  local bound = 4 ^ math.ceil(math.log(seconds) / math.log(4))
  redis.call('HINCRBY', METRICS, 'duration_bucket|kind=' .. kind .. '|le=' .. bound, 1)
  redis.call('HINCRBYFLOAT', METRICS, 'duration_sum|kind=' .. kind, seconds)
end

-- The one way in which work ends.
local function finish(id, status)
  local expires = now + field(id, 'ttl')
  redis.call('ZREM', LEASES, id)
  redis.call('ZREM', QUEUED .. field(id, 'queue'), id)
  redis.call('SREM', UNFINISHED .. field(id, 'tenant'), id)
  if redis.call('DEL', PARTICIPANTS .. id, HELD .. id, SHARDS .. id) > 0 then
    redis.call('ZADD', GARBAGE, now, id .. '/shards')
  end
  redis.call('HSET', WORK .. id, 'status', status, 'finished_at', now, 'expires_at', expires)
  redis.call('ZADD', EXPIRY, expires, id)
  run(cjson.decode(field(id, 'on_end')))
  redis.call('HDEL', WORK .. id, 'token', 'eta_seconds', 'on_end')
  count_ending(id, status)
  redis.call('PUBLISH', ENDED, id)
end

