-- Hands work back, to its own queue or another. It does not count as a lost attempt.
if holds_lease() then requeue(args.id, args.queue) end
