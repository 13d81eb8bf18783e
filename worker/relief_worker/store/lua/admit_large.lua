-- Lets a large check run, unless as many as allowed already do.
for _, id in ipairs(redis.call('SMEMBERS', LARGE)) do
  if id == args.id or field(id, 'status') ~= 'running' then redis.call('SREM', LARGE, id) end
end
if redis.call('SCARD', LARGE) >= args.most then return false end
return redis.call('SADD', LARGE, args.id)
