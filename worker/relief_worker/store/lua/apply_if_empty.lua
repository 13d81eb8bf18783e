-- Returns a member of the set, or else applies the update.
local member = redis.call('SRANDMEMBER', args.key)
if member then return member end
apply_update()
