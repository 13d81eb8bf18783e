-- Returns what still needs the dataset, or else deletes it.
local holder = redis.call('SRANDMEMBER', HOLDERS .. args.id)
if holder then return holder end

redis.call('DEL', DATASET .. args.id)
run(args.writes)
redis.call('ZADD', GARBAGE, now, args.id)
