-- Links queries and responses.
local registry = require("registry")
local state = require("state")
local replies = {}

-- A query that is still open when the next comes this many seconds later went unanswered.
local PATIENCE = 1
-- Three doubles for each exchange.
local PACKED = ("ddd"):rep(64)

function replies.prepare(protocol)
  for _, request in ipairs(protocol.kinds) do
    for _, message in ipairs(protocol.kinds) do
      if message.name == request.response then
        message.is_response, request.answer = true, message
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

-- Most runs never show the links, and large tables slow the collector down. So the exchanges are packed into strings,
-- and put in tables only when one is needed.
local function record(request, response, delay)
  local log = state.exchanges
  local count = log.count + 3
  log[count - 2], log[count - 1], log[count], log.count = request, response, delay, count
  if count < #PACKED then return end
  table.insert(log.packed, (Struct.pack(PACKED, table.unpack(log))))
  log.count = 0
end

local function index(numbers, count)
  for at = 1, count, 3 do
    local request, response = numbers[at], numbers[at + 1]
    state.partner[request], state.partner[response], state.delay[response] = response, request, numbers[at + 2]
  end
end

local function index_all()
  local log = state.exchanges
  while log.packed[1] do index({ Struct.unpack(PACKED, table.remove(log.packed)) }, #PACKED) end
  index(log, log.count)
  log.count = 0
end

function replies.learn(message, flow, id, now)
  if message.response then
    local open = flow[message.answer] or { first = 1, last = 0 }
    flow[message.answer] = open
    while open.last > 0 and now - open[open.first + 1] > PATIENCE do take(open) end
    open[open.last + 1], open[open.last + 2], open.last = id, now, open.last + 2
  end
  local open = message.is_response and flow.reverse[message]
  if open and open.last > 0 then
    local request, asked = take(open)
    record(request, id, now - asked)
  end
end

function replies.show(protocol, id, item)
  index_all()
  local partner, delay = state.partner[id], state.delay[id]
  if not partner then return end
  item:add(protocol.shown[delay and "request_in" or "response_in"], state.frame_of(partner)):set_generated()
  if not delay then return end
  local nanos, sign = math.floor(math.abs(delay) * 1e9 + 0.5), delay < 0 and -1 or 1
  local time = NSTime.new(sign * math.floor(nanos / 1e9), sign * math.floor(nanos % 1000000000))
  item:add(protocol.shown.response_time, time):set_generated()
end

return replies
