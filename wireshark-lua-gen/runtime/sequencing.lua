-- Follows numbered messages in the first pass: resends, relayed copies, and restarts that only the numbers show.
local connections = require("connections")
local state = require("state")
local sequencing = {}

-- The pieces of a message share its number, and are told apart by this fraction of it.
local PIECE = 2 ^ -16
-- No network holds a packet back for this many seconds.
local MAX_DELAY = 5

local function channel_of(flow, key)
  flow.channels[key] = flow.channels[key] or { sent = {} }
  return flow.channels[key]
end

-- Undoes the wrap, by RFC 1982.
local function number_of(channel, sequence, wrap)
  local last = channel.highest or sequence
  return last + math.floor((sequence - last + wrap / 2) % wrap - wrap / 2)
end

-- The number that a message holds, and the channel that it counts in; nothing if the rule does not apply to it.
local function numbering(rule, layer, start, stop)
  local data = layer.data
  if rule.when and not rule.when(layer, data, start, stop) then return nil end
  local key = not rule.per and 0 or rule.per(layer, data, start, stop)
  return key and rule.number(layer, data, start, stop), key
end

function sequencing.acknowledge(kind, layer, start, stop)
  local rules, flow = layer.protocol.sequence, connections.reverse_of(layer)
  local sequence, key = numbering(kind.ack, layer, start, stop)
  local channel = sequence and flow and flow.channels[key]
  if not channel then return end
  local number = number_of(channel, sequence, rules.wrap)
  local now, is_taken_back = layer.pinfo.rel_ts, number < (channel.acknowledged or number)
  -- The receiver asks again for what it had: either in answer to the first message, or too late for a stale packet.
  if is_taken_back and ((channel.is_first_resent and sequence == rules.first + 1) or math.abs(now - channel.heard) > MAX_DELAY) then
    return connections.restart(layer)
  end
  channel.heard = now
  channel.acknowledged, channel.is_first_resent = math.max(channel.acknowledged or number, number), false
end

-- A number has come again with other bytes. Either copy may be the one that counts, unless the first had been taken.
local function contradict(layer, channel, number)
  local file, window = channel.unacknowledged, layer.protocol.sequence.window
  local taken = math.max(channel.acknowledged or -math.huge, channel.highest + 1 - (window or math.huge))
  if file and number >= math.max(file.from, taken) and number < file.to then file.retract() end
  connections.restart(layer)
end

-- A message is resent when some hop sees it more often than any hop has so far.
local function count_sighting(sent, hop, id)
  local count = (sent[hop] or 0) + 1
  sent[hop] = count
  if count <= sent.times then return { mark = "copy", frame = sent.latest } end
  sent.times, sent.latest = count, state.frame_of(id)
  return count > 1 and { mark = "resend", frame = sent.first } or nil
end

-- `content` is what a resend must repeat. Returns the message's number and channel, if it has any.
function sequencing.learn(kind, layer, start, stop, content, id)
  local rules = layer.protocol.sequence
  local sequence, key = numbering(kind.sequence, layer, start, stop)
  if not sequence then return nil end
  local piece = (kind.fragments and kind.fragments.index(layer, layer.data, start, stop) or 0) * PIECE
  local channel = channel_of(layer.flow, key)
  local number = number_of(channel, sequence, rules.wrap)
  local sent = channel.sent[number + piece]
  -- One of two copies may be sliced.
  if sent and sent.content:sub(1, #content) ~= content:sub(1, #sent.content) then
    contradict(layer, channel, number)
    channel, number, sent = channel_of(layer.flow, key), sequence, nil
  end
  sent = sent or { times = 0, first = state.frame_of(id), content = content }
  channel.highest, channel.sent[number + piece] = math.max(channel.highest or number, number), sent
  local seen = count_sighting(sent, layer.hop or "", id)
  state.repeats[id] = seen
  if seen and seen.mark == "resend" and sequence == rules.first and (channel.acknowledged or 0) > number + 2 then
    channel.is_first_resent = true
  end
  return number, channel
end

-- How many of the messages between two the capture lacks, counted up to `most`.
function sequencing.count_unseen(channel, after, before, most)
  local count = 0
  for number = after + 1, before - 1 do
    if not channel.sent[number] then count = count + 1 end
    if count >= most then break end
  end
  return count
end

return sequencing
