-- Runs before every script.
--
-- A full Redis refuses a script at its first write if that write adds data, and never later. So
-- scripts that take on something new begin by adding, and those that carry work on or end it
-- begin by removing.

local args = cjson.decode(ARGV[1])

-- A role that started before Redis has checked neither the format nor its rights.
local stored_format = redis.call('GET', FORMAT) or FORMAT_VERSION
if stored_format ~= FORMAT_VERSION and not args.upgrading then
  return redis.error_reply('FORMAT the stored data is of another release')
end
for _, call in ipairs(redis.acl_check_cmd and CALLS or {}) do
  if not redis.acl_check_cmd(unpack(call)) then
    return redis.error_reply('NOPERM its user may not call ' .. table.concat(call, ' '))
  end
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function field(id, name)
  return redis.call('HGET', WORK .. id, name)
end

local function run(commands)
  for _, command in ipairs(commands) do redis.call(unpack(command)) end
end

local function forget_file(ledger, name)
  local entry, tenant = redis.call('HGET', ledger, name), redis.call('HGET', ledger, 'tenant')
  if not entry then return end
  redis.call('HDEL', ledger, name)
  if redis.call('HLEN', ledger) == 1 then redis.call('DEL', ledger) end
  local size = entry:match('^%d+')
  if size ~= '0' and redis.call('HINCRBY', USAGE, tenant, '-' .. size) == 0 then
    redis.call('HDEL', USAGE, tenant)
  end
end

local function record_file(name, size, checksum)
  local owner = name:match('^[^/]*')
  local tenant = field(owner, 'tenant') or redis.call('HGET', DATASET .. owner, 'tenant')
    or redis.call('HGET', MONITOR .. owner, 'tenant')
  if not tenant then return end
  forget_file(FILES .. owner, name)
  redis.call('HSET', FILES .. owner, 'tenant', tenant, name, size .. ' ' .. checksum)
  if size ~= '0' then redis.call('HINCRBY', USAGE, tenant, size) end
end

-- Why the update must not be applied, if there is a reason.
local function objection()
  for _, required in ipairs(args.requires) do
    if (redis.call('HGET', required[1], required[2]) or '') ~= required[3] then return 'stale' end
  end
  for _, quota in ipairs(args.quotas) do
    local used = tonumber(redis.call('HGET', USAGE, quota[1]) or 0)
    for _, file in ipairs(args.files) do used = used + file[2] end
    if used > quota[2] then return 'over quota' end
  end
end

local function apply_update()
  run(args.writes)
  for _, file in ipairs(args.files) do record_file(unpack(file)) end
end

local function is_unfinished(id)
  local status = field(id, 'status')
  return status == 'queued' or status == 'running'
end

local function holds_lease()
  return field(args.id, 'status') == 'running' and field(args.id, 'token') == args.token
end

-- Each tenant has a line for each kind of work, and the lines of a queue take turns.
local function line_of(id)
  local queue = field(id, 'queue')
  return LINE .. queue .. ':' .. field(id, 'tenant') .. ':' .. field(id, 'kind'), queue
end

local function line_up(id)
  local line, queue = line_of(id)
  if redis.call('EXISTS', line) == 0 then redis.call('RPUSH', ROTATION .. queue, line) end
  redis.call('ZADD', line, 0, id)
  redis.call('ZADD', QUEUED .. queue, now, id)
end

local function dequeue(id)
  local line, queue = line_of(id)
  redis.call('ZREM', QUEUED .. queue, id)
  if redis.call('ZREM', line, id) == 1 and redis.call('EXISTS', line) == 0 then
    redis.call('LREM', ROTATION .. queue, 1, line)
  end
end

-- It rests until the next sweep, so work that cannot be done yet does not spin.
local function requeue(id, queue)
  queue = queue or field(id, 'queue')
  redis.call('ZREM', LEASES, id)
  redis.call('HDEL', WORK .. id, 'token', 'holder', 'eta_seconds')
  redis.call('HSET', WORK .. id, 'status', 'queued', 'queue', queue)
  redis.call('ZADD', QUEUED .. queue, 0, id)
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
  dequeue(id)
  redis.call('SREM', UNFINISHED .. field(id, 'tenant'), id)
  if redis.call('DEL', PARTICIPANTS .. id, HELD .. id, SHARDS .. id) > 0 then
    redis.call('ZADD', GARBAGE, now, id .. '/shards')
  end
  redis.call('HSET', WORK .. id, 'status', status, 'finished_at', now, 'expires_at', expires)
  redis.call('ZADD', EXPIRY, expires, id)
  run(cjson.decode(field(id, 'on_end')))
  redis.call('HDEL', WORK .. id, 'token', 'holder', 'eta_seconds', 'on_end')
  count_ending(id, status)
  -- Only a hint to those who wait, and Redis 7 gives a new user no channel.
  redis.pcall('PUBLISH', ENDED, id)
end

-- Queues work whose process is gone, or gives up on work that keeps losing them.
local function lose_attempt(id)
  requeue(id)
  redis.call('HINCRBY', METRICS, 'leases_lost|kind=' .. field(id, 'kind'), 1)
  if redis.call('HINCRBY', WORK .. id, 'losses', 1) >= args.max_attempts then
    finish(id, 'failed')
    redis.call('HSET', WORK .. id, 'error', args.error)
  end
end

