#!lua flags=allow-oom
-- What a request needs before it asks the backbone. The buffer travels only if the caller's copy is old.
-- Releases up to 0.2.0 kept a receipt without the name of its caller's key.
local state, buffer, stream, receipt, keyless_receipt = unpack(KEYS)
local known_revision = ARGV[1]

local revision, server = unpack(redis.call('HMGET', state, 'revision', 'server'))
if server ~= server_id() then return false end
local counts = redis.call('HMGET', state, 'version', 'epoch', 'seq', 'threshold', 'requests', 'violations')
local entries = revision ~= known_revision and redis.call('LRANGE', buffer, 0, -1)
local earlier = redis.call('GET', receipt) or redis.call('GET', keyless_receipt)
return {counts, revision, entries, redis.call('XLEN', stream), earlier}
