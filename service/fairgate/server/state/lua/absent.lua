#!lua flags=no-writes
-- The server's id, and which of these entries its stream lacks.
local absent = {}
for _, id in ipairs(ARGV) do
  if #redis.call('XRANGE', KEYS[1], id, id) == 0 then table.insert(absent, id) end
end
return {server_id(), absent}
