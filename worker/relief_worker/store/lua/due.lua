return redis.call('ZRANGEBYSCORE', args.key, '-inf', now, 'LIMIT', 0, args.limit)
