-- Strikes a file, or all in a folder, from its owner's ledger.
local ledger, folder = FILES .. args.name:match('^[^/]*'), args.name .. '/'
if redis.call('HEXISTS', ledger, args.name) == 1 then return forget_file(ledger, args.name) end
for _, name in ipairs(redis.call('HKEYS', ledger)) do
  if name:sub(1, #folder) == folder then forget_file(ledger, name) end
end
