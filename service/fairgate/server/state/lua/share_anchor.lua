#!lua
-- Stores an anchor unless one is there, and evicts the oldest beyond the limit.
local key, index = unpack(KEYS)
local anchor, ttl, limit = unpack(ARGV)

local earlier = redis.call('GET', key)
if earlier then return earlier end
redis.call('SET', key, anchor, 'EX', ttl)
local now = redis.call('TIME')
redis.call('ZADD', index, now[1] + now[2] / 1e6, key)
if redis.call('ZCARD', index) > tonumber(limit) then redis.call('DEL', redis.call('ZPOPMIN', index)[1]) end
return anchor
