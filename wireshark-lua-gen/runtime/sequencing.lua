-- Follows the numbered messages of a connection in the first pass: resends, relayed copies, and restarts.
local state = require("state")
local sequencing = {}

local WRAP = 65536

local function new_direction(flow, window)
  return { receiver = flow.receiver, reverse = {}, open_files = 0, window = window, sent = {}, acks = {} }
end

-- Programs without a source of randomness pick the same IDs again, so a restart shows only in the numbers.
local function restart(flow)
  flow.directions, flow.reverse.directions = nil, nil
end

function sequencing.request(id, frame)
  state.requests[id] = frame
end

-- An end that asks for a connection after it has used one has left that.
function sequencing.accept(flow, id)
  local asked = state.requests[id]
  if flow.reverse.last_data and (not asked or asked > flow.reverse.last_data) then
    restart(flow)
    flow.reverse.last_data = nil
  end
end

-- Gives the packet the flow of its connection, since two ends may have several in turn.
function sequencing.enter(packet, id, window)
  local flow = packet.ends or packet.flow
  flow.directions = flow.directions or {}
  flow.directions[id] = flow.directions[id] or new_direction(flow, window)
  packet.ends, packet.connection_id, packet.flow = flow, id, flow.directions[id]
  flow.direction, flow.last_data = packet.flow, packet.number
end

local function reenter(packet)
  restart(packet.ends)
  sequencing.enter(packet, packet.connection_id, packet.flow.window)
end

-- Undoes the wrap, by RFC 1982.
local function number_of(direction, sequence)
  local last = direction.highest or sequence
  return last + math.floor((sequence - last + WRAP / 2) % WRAP - WRAP / 2)
end

-- The packet's sender expects `sequence` next.
function sequencing.acknowledge(packet, sequence)
  local direction = packet.ends.reverse.direction
  if not direction or not direction.highest then return end
  local number = number_of(direction, sequence)
  -- The first message came again long after it was taken, and the receiver takes it for new.
  if direction.is_first_resent and sequence == 1 then return reenter(packet) end
  direction.acknowledged, direction.is_first_resent = math.max(direction.acknowledged or number, number), false
end

local function contradict(packet, number)
  local direction = packet.flow
  local file = direction.unacknowledged
  local taken = math.max(direction.acknowledged or -math.huge, direction.highest + 1 - direction.window)
  if file and number >= math.max(file.from, taken) and number < file.to then file.retract() end
  reenter(packet)
end

-- Returns the message's number. A message is resent when some hop sees it more often than any hop has so far.
function sequencing.learn(packet, sequence, payload, id)
  local known = packet.flow.sent[number_of(packet.flow, sequence)]
  -- One of two copies may be sliced.
  if known and known.payload:sub(1, #payload) ~= payload:sub(1, #known.payload) then
    contradict(packet, number_of(packet.flow, sequence))
  end
  local direction, hop = packet.flow, packet.hop or ""
  local number = number_of(direction, sequence)
  local sent = direction.sent[number] or { times = 0, first = packet.number, payload = payload }
  local count = (sent[hop] or 0) + 1
  direction.highest, direction.sent[number], sent[hop] = math.max(direction.highest or number, number), sent, count
  if count <= sent.times then
    state.repeats[id] = { mark = "copy", frame = sent.latest }
  else
    if sent.times > 0 then state.repeats[id] = { mark = "resend", frame = sent.first } end
    if sent.times > 0 and sequence == 0 and (direction.acknowledged or 0) > number + 2 then direction.is_first_resent = true end
    sent.times, sent.latest = count, packet.number
  end
  return number
end

-- How many of the messages between two the capture lacks.
function sequencing.count_unseen(direction, after, before)
  local count = 0
  for number = after + 1, before - 1 do
    if not direction.sent[number] then count = count + 1 end
  end
  return count
end

return sequencing
