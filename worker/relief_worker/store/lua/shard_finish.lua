-- Records a shard's file, unless the job has ended or another participant was quicker.
local shards, name = SHARDS .. args.id, args.pass_name .. '#' .. args.shard
if not is_unfinished(args.id) then return false end

redis.call('HDEL', HELD .. args.id, args.participant)
if redis.call('HSETNX', shards, name, args.file) == 1 then
  redis.call('HINCRBY', shards, args.pass_name .. ':finished', 1)
  redis.call('HINCRBY', METRICS, 'shards_finished|by=' .. args.by, 1)
  -- A job that gets on is not what kills its workers, however many it outlives.
  redis.call('HDEL', WORK .. args.id, 'losses')
  apply_update()
end
return redis.call('HGET', shards, name) == args.file
