-- Ends work with its outcome, if this attempt still holds the lease.
if not holds_lease() then
  -- True when the attempt repeats a commit whose reply was lost.
  return field(args.id, 'committed_by') == args.token
end
if objection() then return objection() end

finish(args.id, args.status)
redis.call('HSET', WORK .. args.id, 'committed_by', args.token)
apply_update()
return true
