-- The nodes of a role that have been heard from lately.
return redis.call('ZRANGEBYSCORE', PRESENT .. args.role, now, '+inf')
