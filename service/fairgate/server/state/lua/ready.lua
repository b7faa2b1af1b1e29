#!lua
-- Redis refuses this script wherever it would refuse the commit: when it is full, a replica or unable to save.
return server_id()
