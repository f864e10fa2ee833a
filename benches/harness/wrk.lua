-- Arguments: a file of request bodies, one a line; a file of text that every answer must hold; "once" or
-- "cycle". With an empty second file no answer is looked at, which leaves wrk at its fastest.

local threads, requests, needed, once = {}, {}, nil, false
sent, wrong, example = 0, 0, ""

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, nil, body))
  end
  needed, once = io.open(args[2]):read("*a"), args[3] == "once"
  if needed == "" then
    response = nil
  end
  if #requests == 1 then
    wrk.method, wrk.body, request = "POST", io.lines(args[1])(), nil
  end
end

function request()
  sent = sent + 1
  if once and sent > #requests then
    wrong, example = wrong + 1, "the requests ran out, and one was sent twice"
  end
  return requests[(sent - 1) % #requests + 1]
end

function response(status, _, body)
  if status ~= 200 or not body:find(needed, 1, true) or body:find('"isError":true', 1, true) then
    wrong, example = wrong + 1, status .. " " .. body:sub(1, 500)
  end
end

function done(summary, latency)
  local errors, thread = summary.errors, threads[1]
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print("figures", summary.requests, summary.duration, summary.bytes, latency:percentile(99),
    failed + thread:get("wrong"))
  print(thread:get("example"))
end
