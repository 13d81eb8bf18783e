-- Hands work back, which does not count as a lost attempt.
if holds_lease() then requeue(args.id) end
