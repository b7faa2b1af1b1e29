#!lua flags=allow-oom
local state, buffer = unpack(KEYS)
local blame, revision = unpack(ARGV)

redis.call('LREM', buffer, 0, blame)
redis.call('HSET', state, 'revision', revision)
