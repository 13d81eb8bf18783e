if is_stale() then return 'stale' end
run(args.writes)
