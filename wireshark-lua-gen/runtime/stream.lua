-- Cuts a TCP stream into messages, and finds the next one after a gap or a start in mid-stream.
local message = require("message")
local registry = require("registry")
local state = require("state")
local transport = require("transport")
local stream = {}

local MAX_ANCHORS_TRIED = 16
-- A frame's calls are told apart by their size, since not all of them recur on a revisit.
local BYTES_PER_CALL = 16777216

function stream.prepare(protocol)
  registry.expert(protocol, "skipped", "Bytes in which no message starts", "UNDECODED", "NOTE")
  registry.expert(protocol, "withheld", "Wireshark withheld this segment from the plugin", "REASSEMBLE", "WARN")
  registry.expert(protocol, "byte_order", "The integers are in the wrong byte order", "MALFORMED", "ERROR")
end

local function evidence_at(protocol, data, at)
  local length = protocol.length(data, at)
  local size = math.min(length, #data - at)
  local kind = message.identify(protocol, data, at, size)
  local is_usual = (kind.size or length) == length and (not kind.is_typical or kind.is_typical(data, at, size))
  return (is_usual and kind.weight or 0) + (protocol.is_typical(data, at, size) and 1 or 0)
end

-- The message ends with the data, or where another header is valid.
local function is_confirmed(protocol, data, at)
  local stop = at + protocol.length(data, at)
  return stop == #data or protocol.is_valid(data, stop, #data - stop)
end

local function is_convincing(protocol, data, at)
  if not protocol.is_valid(data, at, #data - at) then return false end
  local evidence = evidence_at(protocol, data, at)
  return evidence >= protocol.distinctive or (evidence > 0 and is_confirmed(protocol, data, at))
end

local function search(protocol, data, from)
  for at = from, #data - protocol.header_size do
    if is_convincing(protocol, data, at) then return at end
  end
end

-- Where the next message starts, at `at` or later. Junk can read as a header, and would swallow what follows it.
-- The message's length comes too where it has been read already.
local function next_start(protocol, data, at, is_due)
  local left = #data - at
  if left < protocol.header_size then return at end
  if protocol.is_valid(data, at, left) then
    local length = protocol.length(data, at)
    if left == length or left < math.min(length, protocol.probe_size) or is_confirmed(protocol, data, at) then
      return at, length
    end
    if is_convincing(protocol, data, at) then return at end
    local is_typical = protocol.is_typical(data, at, left)
    -- The body of a long message may hold anything, headers too.
    if is_due and is_typical then return at end
    if is_due or is_typical or not protocol.has_typical or length < left then
      local other = search(protocol, data, at + 1)
      return other and other < at + length and other or at
    end
  end
  return search(protocol, data, at + 1)
end

local function note(protocol, packet, from, to, name, line)
  local item = packet.root:add(protocol.proto, packet.tvb(from, to - from)):append_text(", " .. line)
  item:add_proto_expert_info(protocol.experts[name])
  message.announce(protocol, packet, "[" .. line .. "]")
end

local function ask_for_more(packet, progress, at, count)
  local pinfo = packet.pinfo
  if pinfo.can_desegment == 0 or #packet.data < packet.tvb:reported_len() then return false end
  pinfo.desegment_offset, pinfo.desegment_len = at, count
  progress.is_waiting = true
  return true
end

local function skip(protocol, packet, progress, from, to)
  note(protocol, packet, from, to, "skipped", string.format("skipped %d bytes", to - from))
  progress.is_synced = false
end

-- Where the stream stood before this call. Only the first pass moves the flow on; other calls get a copy to change.
local function progress_of(packet)
  local flow, call = packet.flow, packet.number * BYTES_PER_CALL + #packet.data
  if packet.is_learning then
    state.claim(flow, packet)
    if not flow.is_synced then state.unsynced[call] = flow.has_messages or false end
    return flow
  end
  local had_messages = state.unsynced[call]
  return { is_synced = had_messages == nil and not packet.pinfo.in_error_pkt, has_messages = had_messages ~= false }
end

function stream.dissect(protocol, packet)
  local data, progress = packet.data, progress_of(packet)
  if not state.is_claimed(packet.flow, packet) then return 0 end
  packet.is_resent = packet.is_learning and transport.take_segment(protocol, packet.flow, packet.pinfo)
  local at = 0
  progress.is_waiting = false
  while at < #data do
    local start, length = next_start(protocol, data, at, at > 0 or progress.is_synced)
    if start ~= at and at == 0 and not progress.has_messages and protocol.is_swapped(data, at, #data) then
      note(protocol, packet, at, #data, "byte_order", "wrong byte order")
      break
    end
    -- The last bytes may be the start of a header.
    start = start or math.max(at + 1, #data - protocol.probe_size + 1)
    if start > at then skip(protocol, packet, progress, at, start) end
    local left = #data - start
    length = length or protocol.is_valid(data, start, left) and protocol.length(data, start)
    if not length or (left < length and left < protocol.probe_size) then
      if ask_for_more(packet, progress, start, DESEGMENT_ONE_MORE_SEGMENT) then break end
    elseif left < length and ask_for_more(packet, progress, start, length - left) then
      break
    end
    if not length then
      if left > 0 then skip(protocol, packet, progress, start, #data) end
      break
    end
    message.dissect(protocol, message.identify(protocol, data, start, math.min(length, left)), packet, start, length)
    if progress.log and not packet.is_resent then progress.log.read = progress.log.read + length end
    progress.is_synced, progress.has_messages = length <= left, true
    at = start + length
  end
  return packet.tvb:len()
end

-- Whether a segment on another port is this protocol. It runs on all unclaimed TCP, so it leaves searching to C.
function stream.recognises(protocol, data)
  if protocol.is_valid(data, 0, #data) then
    local evidence = evidence_at(protocol, data, 0)
    if evidence > protocol.distinctive or (evidence > 0 and protocol.length(data, 0) == #data) then return true end
    if evidence == protocol.distinctive and (protocol.length(data, 0) > #data or is_confirmed(protocol, data, 0)) then return true end
  end
  for _, kind in ipairs(protocol.messages) do
    local found = kind.anchor and kind.anchor.offset + 1
    for _ = 1, found and MAX_ANCHORS_TRIED or 0 do
      found = data:find(kind.anchor.bytes, found + 1, true)
      if not found then break end
      local at = found - 1 - kind.anchor.offset
      if protocol.is_valid(data, at, #data - at) and evidence_at(protocol, data, at) > protocol.distinctive then return true end
    end
  end
  return false
end

return stream
