#!lua flags=allow-oom
-- What a request needs before it asks the backbone. The buffer travels only if the caller's copy is old.
local state, buffer, stream, receipt = unpack(KEYS)
local known_revision = ARGV[1]

local revision, server = unpack(redis.call('HMGET', state, 'revision', 'server'))
if server ~= server_id() then return false end
local counts = redis.call('HMGET', state, 'version', 'epoch', 'seq', 'threshold', 'requests', 'violations')
local entries = revision ~= known_revision and redis.call('LRANGE', buffer, 0, -1)
return {counts, revision, entries, redis.call('XLEN', stream), redis.call('GET', receipt)}
