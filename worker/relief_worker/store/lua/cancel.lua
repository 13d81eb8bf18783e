if is_unfinished(args.id) then finish(args.id, 'cancelled') end
