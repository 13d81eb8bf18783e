redis.call('ZADD', args.key, now + args.delay, args.member)
