#!lua
-- The commit. Returns a status, or 'judgement\nentry id\nreceipt', the receipt only if it is an earlier one.
-- A full Redis refuses the script as a whole, so all its writes happen or none.
local state, buffer, stream, receipt, marker = unpack(KEYS)
local record, answer, blame, record_id, verdict, reason, score, fixed_threshold, step = unpack(ARGV)
local step_epoch, buffer_size, stream_limit, ttl, violation_scale, violation_offset, pass_scale, pass_offset =
  unpack(cjson.decode(step))

local server, epoch, seq, threshold, requests, violations =
  unpack(redis.call('HMGET', state, 'server', 'epoch', 'seq', 'threshold', 'requests', 'violations'))
if server ~= server_id() then return 'lost' end

-- The marker makes a retry after a lost reply harmless.
local earlier = redis.call('GET', marker) or redis.call('GET', receipt)
if earlier then return earlier end
if redis.call('XLEN', stream) >= stream_limit then return 'full' end

seq = seq + 1
if verdict ~= 'error' then requests = requests + 1 end
local judged_against, after = 'null', threshold
if score ~= 'null' then
  if tonumber(epoch) ~= step_epoch or threshold == 'null' then
    verdict, reason, score, fixed_threshold = 'unchecked', '"calibration_changed"', 'null', 'null'
  else
    local scale, offset = pass_scale, pass_offset
    verdict = 'ok'
    if tonumber(score) > tonumber(threshold) then
      verdict, scale, offset, violations = 'violation', violation_scale, violation_offset, violations + 1
    end
    -- 17 digits carry a double exactly; Lua's own conversion keeps 14.
    judged_against, after = threshold, string.format('%.17g', scale * threshold + offset)
  end
end

local judgement = string.format(
  '{"verdict":"%s","reason":%s,"score":%s,"threshold":%s,"fixed_threshold":%s,"threshold_after":%s,'
    .. '"seq":%d,"epoch":%d,"requests":%d,"violations":%d}',
  verdict, reason, score, judged_against, fixed_threshold, after, seq, epoch, requests, violations)
local outcome = judgement .. '\n' .. redis.call('XADD', stream, '*', 'judgement', judgement, 'record', record) .. '\n'
redis.call('HSET', state, 'seq', seq, 'threshold', after, 'requests', requests, 'violations', violations)
if verdict == 'violation' then
  redis.call('RPUSH', buffer, blame)
  redis.call('LTRIM', buffer, -buffer_size, -1)
  redis.call('HSET', state, 'revision', record_id)
end
redis.call('SET', marker, outcome, 'EX', ttl)
if answer ~= '' then redis.call('SET', receipt, outcome .. answer, 'EX', ttl) end
return outcome
