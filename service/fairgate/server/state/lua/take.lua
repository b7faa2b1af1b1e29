#!lua flags=allow-oom
-- Entries that a worker left unacknowledged, or else new ones, and whether more may wait.
-- They are taken one at a time, so that a batch ends at a size in bytes.
local stream = KEYS[1]
local group, consumer, abandoned_ms, most_entries, most_bytes = unpack(ARGV)

redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
local abandoned = redis.call('XPENDING', stream, group, 'IDLE', abandoned_ms, '-', '+', most_entries)
local entries, bytes = {}, 0
for turn = 1, tonumber(most_entries) do
  local entry
  if abandoned[turn] then
    entry = redis.call('XCLAIM', stream, group, consumer, 0, abandoned[turn][1])[1]
  else
    local new = redis.call('XREADGROUP', 'GROUP', group, consumer, 'COUNT', 1, 'STREAMS', stream, '>')
    if not new then return {entries, 0} end
    entry = new[1][2][1]
  end
  if entry then
    table.insert(entries, entry)
    for _, field in ipairs(entry[2]) do bytes = bytes + #field end
    if bytes >= tonumber(most_bytes) then break end
  end
end
return {entries, 1}
