-- Links queries and responses.
local registry = require("registry")
local state = require("state")
local replies = {}

-- A query that is still open when the next comes this many seconds later went unanswered.
local PATIENCE = 1

function replies.prepare(protocol)
  for _, request in ipairs(protocol.messages) do
    for _, message in ipairs(protocol.messages) do
      if message.name == request.response then
        message.is_response = true
        registry.field(protocol, "response_in", "framenum", "Response in", base.NONE, frametype.RESPONSE)
        registry.field(protocol, "request_in", "framenum", "Request in", base.NONE, frametype.REQUEST)
        registry.field(protocol, "response_time", "relative_time", "Response time")
      end
    end
  end
end

-- A queue holds pairs of an ID and a time, from `first` to `last`.
local function take(open)
  local at = open.first
  local id, time = open[at], open[at + 1]
  open[at], open[at + 1] = nil, nil
  if at + 1 < open.last then open.first = at + 2 else open.first, open.last = 1, 0 end
  return id, time
end

function replies.learn(message, flow, id, now)
  if message.response then
    local open = flow[message.response] or { first = 1, last = 0 }
    flow[message.response] = open
    while open.last > 0 and now - open[open.first + 1] > PATIENCE do take(open) end
    open[open.last + 1], open[open.last + 2], open.last = id, now, open.last + 2
  end
  local open = message.is_response and flow.reverse[message.name]
  if open and open.last > 0 then
    local request, asked = take(open)
    state.partner[request], state.partner[id] = id, request
    state.delay[id] = now - asked
  end
end

function replies.show(protocol, id, item)
  local partner, delay = state.partner[id], state.delay[id]
  if not partner then return end
  item:add(protocol.shown[delay and "request_in" or "response_in"], state.frame_of(partner)):set_generated()
  if not delay then return end
  local nanos, sign = math.floor(math.abs(delay) * 1e9 + 0.5), delay < 0 and -1 or 1
  local time = NSTime.new(sign * math.floor(nanos / 1e9), sign * math.floor(nanos % 1000000000))
  item:add(protocol.shown.response_time, time):set_generated()
end

return replies
