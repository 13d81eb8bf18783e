-- From format 1, whose messages named their work, and whose files had no ledger.
if stored_format ~= '1' then return end
for _, queue in ipairs({'short', 'long'}) do
  redis.call('DEL', MESSAGES .. queue, 'relief:reached')
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', QUEUED .. queue, 1, '+inf')) do
    redis.call('ZADD', QUEUED .. queue, 0, id)
  end
end
redis.call('HSET', UPGRADE, 'files', 'unrecorded')
redis.call('SET', FORMAT, FORMAT_VERSION)
