-- Cuts a TCP stream into messages.
local context = require("context")
local framing = require("framing")
local layers = require("layers")
local message = require("message")
local registry = require("registry")
local routine = require("routine")
local routing = require("routing")
local state = require("state")
local stream_search = require("stream_search")
local transport = require("transport")
local stream = {}

-- A frame's calls are told apart by their size, since not all of them recur on a revisit.
local BYTES_PER_CALL = 16777216

function stream.prepare(protocol)
  registry.expert(protocol, "skipped", "Bytes in which no message starts", "UNDECODED", "NOTE")
  registry.expert(protocol, "withheld", "Wireshark withheld this segment from the plugin", "REASSEMBLE", "WARN")
  registry.expert(protocol, "byte_order", "The integers are in the wrong byte order", "MALFORMED", "ERROR")
end

local function note(protocol, layer, from, to, name, line)
  local item = layer.root:add(protocol.proto, layer.tvb(from, to - from)):append_text(", " .. line)
  item:add_proto_expert_info(protocol.experts[name])
  message.announce(protocol, layer, "[" .. line .. "]")
end

local function skip(protocol, layer, progress, from, to)
  note(protocol, layer, from, to, "skipped", string.format("skipped %d %s", to - from, to - from == 1 and "byte" or "bytes"))
  progress.is_synced = false
end

local function ask_for_more(layer, progress, at, count)
  local pinfo = layer.pinfo
  if pinfo.can_desegment == 0 or #layer.data < layer.tvb:reported_len() then return false end
  pinfo.desegment_offset, pinfo.desegment_len = at, count
  progress.is_waiting = true
  return true
end

-- Takes the conversation, unless only a port speaks for the protocol, and that is not enough.
local function claim(protocol, layer, is_recognised)
  local conversation, own = layer.ends.conversation, protocol.bound.tcp
  local keys = { layer.pinfo.dst_port, layer.pinfo.src_port }
  if not is_recognised and (own[keys[1]] or own[keys[2]]) then
    -- A client's port is picked at random, so it says nothing.
    if conversation.has_roles and not own[keys[context.sender(layer) + 1]] then
      if not (protocol.detect and stream_search.recognises(protocol, layer)) then return false end
    elseif protocol.has_signature and not protocol.detect and not stream_search.is_plausible(protocol, layer, layer.ends.is_synced) then
      layer.ends.is_synced = false
      return false
    end
  end
  routing.claim(protocol, layer, "tcp", keys)
  return true
end

-- Where the stream stood before this call. Only the first pass moves the flow on; other calls get a copy to change.
local function progress_of(protocol, layer, is_recognised)
  local flow = layer.ends
  if layer.is_learning then
    if not flow.conversation.claimed[protocol] and not claim(protocol, layer, is_recognised) then return nil end
    if not flow.conversation.has_roles and protocol.has_one_way_messages then routing.learn_roles(protocol, layer, 0, #layer.data) end
    if transport.take_segment(protocol, flow, layer.pinfo) then layer.is_resent = true end
    if not flow.is_synced then state.unsynced[state.frame * BYTES_PER_CALL + #layer.data] = flow.has_messages or false end
    return flow
  end
  if not state.is_claimed(layer, protocol) then return nil end
  local had_messages = state.unsynced[state.frame * BYTES_PER_CALL + #layer.data]
  return { is_synced = had_messages == nil and not layer.pinfo.in_error_pkt, has_messages = had_messages ~= false }
end

-- Passes over what is no message. Returns where to go on, or nothing if that is with the next segment.
local function settle(protocol, layer, progress, at, size)
  local stop = #layer.data
  local start = stream_search.next_start(protocol, layer, at, size, at > 0 or progress.is_synced)
  if start == at then return at end
  if at == 0 and not progress.has_messages and protocol.is_swapped and protocol.is_swapped(layer, layer.data, 0, stop) then
    return note(protocol, layer, 0, stop, "byte_order", "wrong byte order")
  end
  -- The last bytes may be the start of a header.
  start = start or math.max(at + 1, stop - protocol.probe_size + 1)
  skip(protocol, layer, progress, at, start)
  return start
end

local function count_read(layer, progress, size)
  if progress.log and not layer.is_resent then progress.log.read = progress.log.read + size end
end

-- Returns false if the conversation is not the protocol's. `is_recognised`: its content has shown that it is.
function stream.dissect(protocol, layer, is_recognised)
  layer.protocol = protocol
  local progress = progress_of(protocol, layer, is_recognised)
  if not progress then return false end
  local at, stop = 0, #layer.data
  if progress.is_synced and not progress.is_waiting and layer.is_learning and routine.repeat_last(protocol, layer) then
    count_read(layer, progress, stop)
    return true
  end
  progress.is_waiting = false
  while at < stop do
    local size, kind = stream_search.size_at(protocol, layer, at)
    local start = size == stop - at and (progress.is_synced or not protocol.terminator) and at or settle(protocol, layer, progress, at, size)
    if not start or start == stop then break end
    if start > at then size, kind = stream_search.size_at(protocol, layer, start) end
    local left = stop - start
    if not size or left < size then
      local is_told = size and left >= protocol.probe_size
      if ask_for_more(layer, progress, start, is_told and size - left or DESEGMENT_ONE_MORE_SEGMENT) then break end
      if not size then
        skip(protocol, layer, progress, start, stop)
        break
      end
    end
    kind = kind or framing.identify(protocol, layer, start, size < left and start + size or stop)
    local line = layers.message(kind, layer, start, size)
    if kind.routine and size == stop and start == 0 and protocol.is_plain then routine.keep(progress, kind, layer.data, line) end
    count_read(layer, progress, size)
    progress.is_synced, progress.has_messages = size <= left, true
    at = start + size
  end
  return true
end

return stream
