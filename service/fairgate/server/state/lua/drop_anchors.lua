#!lua flags=allow-oom
-- Drops up to this many of the oldest anchors. Returns how many are left.
local oldest = redis.call('ZPOPMIN', KEYS[1], ARGV[1])
for position = 1, #oldest, 2 do redis.call('DEL', oldest[position]) end
return redis.call('ZCARD', KEYS[1])
