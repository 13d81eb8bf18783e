-- Returns how many shards of a pass are finished, and the next one for this participant (-1 for none).
local shards, held, pass = SHARDS .. args.id, HELD .. args.id, args.pass_name
if not is_unfinished(args.id) then return false end
local finished = tonumber(redis.call('HGET', shards, pass .. ':finished') or 0)

local function take(shard)
  redis.call('HSET', held, args.participant, pass .. '#' .. shard)
  return {finished, tonumber(shard)}
end

local holds = redis.call('HGETALL', held)
for i = 1, #holds, 2 do
  local holder, held_pass, shard = holds[i], holds[i + 1]:match('^(.*)#(%d+)$')
  local lease = tonumber(redis.call('ZSCORE', PARTICIPANTS .. args.id, holder) or 0)
  if held_pass == pass and (lease < now or holder == args.participant) then
    redis.call('HDEL', held, holder)
    if redis.call('HEXISTS', shards, holds[i + 1]) == 0 then return take(shard) end
  end
end

local taken = tonumber(redis.call('HGET', shards, pass .. ':taken') or 0)
if taken == args.count then return {finished, -1} end
redis.call('HSET', shards, pass .. ':taken', taken + 1)
return take(taken)
