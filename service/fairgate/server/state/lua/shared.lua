-- Stands at the top of every script. The id changes whenever Redis restarts or fails over, and so may have lost data.
local function server_id()
  local info = redis.pcall('INFO', 'replication')
  return type(info) == 'string' and string.match(info, 'master_replid:(%x+)') or 'unknown'
end
