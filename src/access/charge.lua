-- GCRA, in microseconds on the server's clock. The key holds the time at which the bucket is full again.
-- Returns 0 if the request is admitted, else how long to wait.
local interval, burst = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local full_at = math.max(tonumber(redis.call('GET', KEYS[1])) or now, now) + interval
local wait = full_at - now - interval * burst
if wait > 0 then
  return wait
end
local function whole(number) return string.format('%.0f', number) end
redis.call('SET', KEYS[1], whole(full_at), 'PX', whole(math.ceil((full_at - now) / 1000)))
return 0
