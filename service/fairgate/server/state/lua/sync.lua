#!lua flags=allow-oom
-- Takes over what is newer in the database's copy of a deployment's state.
-- A state that may have gone back in time is first halted: the script returns when that was, and the place it found.
-- It runs again once that time is passed back as `resumed`.
local state, buffer = unpack(KEYS)
local version, epoch, seq, threshold, requests, violations, revision, resumed = unpack(ARGV)

local live = redis.call('HMGET', state, 'version', 'epoch', 'seq', 'server', 'halted_on', 'halted_at')
local live_version, live_epoch, live_seq = tonumber(live[1]) or -1, tonumber(live[2]) or -1, tonumber(live[3]) or -1
local server, halted_at, is_behind = server_id(), live[6], false
if live[4] ~= server or tonumber(seq) > live_seq then
  if live[5] ~= server then
    local now = redis.call('TIME')
    halted_at = string.format('%d', now[1] * 1000 + now[2] / 1000)
    redis.call('HSET', state, 'halted_on', server, 'halted_at', halted_at)
    redis.call('HDEL', state, 'server')
  end
  if resumed ~= halted_at then return {tonumber(halted_at), live_seq} end
  redis.call('HSET', state, 'server', server)
  redis.call('HDEL', state, 'halted_on', 'halted_at')
  -- At the same place, the database's copy may still be newer by an erasure.
  is_behind = tonumber(seq) >= live_seq
end
if is_behind or tonumber(epoch) > live_epoch then
  redis.call('HSET', state, 'epoch', epoch, 'seq', math.max(tonumber(seq), live_seq), 'threshold', threshold,
    'requests', requests, 'violations', violations, 'revision', revision)
  redis.call('DEL', buffer)
  if #ARGV > 8 then redis.call('RPUSH', buffer, unpack(ARGV, 9)) end
end
if tonumber(version) > live_version then redis.call('HSET', state, 'version', version) end
