-- Takes work from the processes of one worker that are not among the living.
local living, orphans = {}, {}
for _, holder in ipairs(args.living) do living[holder] = true end

for _, id in ipairs(redis.call('ZRANGE', LEASES, 0, -1)) do
  local holder = field(id, 'holder') or ''
  local is_ours = holder:match('^(.*)/') == args.node and field(id, 'queue') == args.queue
  if is_ours and not living[holder] then
    lose_attempt(id)
    table.insert(orphans, id)
  end
end
return orphans
