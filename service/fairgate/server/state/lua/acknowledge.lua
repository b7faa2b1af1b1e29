#!lua flags=allow-oom
-- A full Redis refuses MULTI, and this is what makes room in it.
redis.call('XACK', KEYS[1], unpack(ARGV))
return redis.call('XDEL', KEYS[1], unpack(ARGV, 2))
