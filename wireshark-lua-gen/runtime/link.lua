-- Connections that carry records: the handshake, resends, and the records' payloads.
local message = require("message")
local registry = require("registry")
local sequencing = require("sequencing")
local state = require("state")
local link = {}

function link.prepare(protocol, protocols)
  registry.field(protocol, "resend_of", "framenum", "Resend of", base.NONE, frametype.RETRANS_PREV)
  registry.field(protocol, "copy_of", "framenum", "Relayed copy of")
  registry.expert(protocol, "resend", "This reliable message was sent before", "SEQUENCE", "NOTE")
  protocol.payloads = {}
  for _, other in ipairs(protocols) do
    for _, channel in ipairs(other.on[protocol.name] or {}) do
      protocol.payloads[channel] = protocol.payloads[channel] or other
    end
  end
end

local function kind_at(protocol, packet, start, size)
  return message.identify(protocol, packet.data, start, math.min(size, #packet.data - start))
end

-- The packet's kind if it is flawless, which is what it takes to believe that a flow is this protocol.
function link.flawless_kind(protocol, packet, start, size)
  local data, rules, record = packet.data, protocol.link, protocol.record
  local kind = kind_at(protocol, packet, start, size)
  if not kind.size or #data - start < kind.size or not protocol.is_typical(data, start, size) then return nil end
  local at, stop = start + kind.size, start + size
  while kind.name == rules.data and at + record.header_size <= math.min(stop, #data) do
    if rules.reliable(data, at) > 1 then return nil end
    at = at + record.header_size + rules.length(data, at)
  end
  return (at == stop or (kind.name == rules.data and #data < stop and at < stop)) and kind or nil
end

-- Follows handshakes where the protocol is not expected. Returns true for the packet that completes one.
function link.completes_handshake(protocol, packet, start, size)
  local kind, rules = link.flawless_kind(protocol, packet, start, size), protocol.link
  if not kind or not packet.is_learning then return false end
  if kind.name == rules.request then sequencing.request(rules.sender_id(packet.data, start), packet.number) end
  return kind.name == rules.accept and state.requests[rules.receiver_id(packet.data, start)] ~= nil
end

local function dissect_record(protocol, packet, at, size, parent)
  local data, rules, record = packet.data, protocol.link, protocol.record
  local kind, payload_at, id = record.messages[1], at + record.header_size, state.next_id(packet)
  packet.sequence = nil
  if rules.reliable(data, at) ~= 0 and packet.is_learning then
    packet.sequence = sequencing.learn(packet, rules.sequence(data, at), data:sub(payload_at + 1, at + size), id)
  end
  local seen, item = state.repeats[id], parent
  packet.mark = seen and seen.mark

  local game = protocol.payloads[rules.channel(data, at)]
  local game_kind = game and kind_at(game, packet, payload_at, size - record.header_size)
  if game and not game_kind.is_unknown then state.claim(packet.game, packet) end
  if game and not (game_kind.problem and not state.is_claimed(packet.game, packet)) then
    item = message.show_fields(protocol, kind, packet, at, payload_at, parent)
    message.dissect(game, game_kind, packet, payload_at, size - record.header_size)
  else
    message.dissect(protocol, kind, packet, at, size)
  end
  if not seen then return end
  item:add(protocol.shown[seen.mark .. "_of"], seen.frame):set_generated()
  if seen.mark == "resend" then item:add_proto_expert_info(protocol.experts.resend) end
end

function link.dissect(protocol, packet, start, size)
  local data, rules, record, flow = packet.data, protocol.link, protocol.record, packet.flow
  local kind = kind_at(protocol, packet, start, size)
  local is_data = kind.name == rules.data and #data >= start + protocol.header_size
  if is_data and packet.is_learning then
    sequencing.enter(packet, rules.receiver_id(data, start), rules.window)
    sequencing.acknowledge(packet, rules.ack(data, start))
  end
  if not is_data or size <= protocol.header_size then
    if #data >= start + (kind.size or math.huge) and packet.is_learning then
      if kind.name == rules.request then sequencing.request(rules.sender_id(data, start), packet.number) end
      if kind.name == rules.accept then sequencing.accept(flow, rules.receiver_id(data, start)) end
    end
    message.dissect(protocol, kind, packet, start, size)
    return
  end

  local at, stop = start + protocol.header_size, start + size
  local item = message.show_fields(protocol, kind, packet, start, at)
  -- Whether a known message has shown which game this is.
  flow.game = flow.game or flow.reverse.game or { reverse = {} }
  packet.game = flow.game
  while at < math.min(stop, #data) do
    local has_header = at + record.header_size <= math.min(stop, #data)
    local length = record.header_size + (has_header and rules.length(data, at) or 0)
    if has_header and at + length <= stop then
      dissect_record(protocol, packet, at, length, item)
    else
      local problem = at + length > stop and string.format("the record takes %d bytes, but its packet has only %d left", length, stop - at)
      packet.mark = nil
      message.dissect(protocol, record.messages[1], packet, at, math.min(length, stop - at), problem)
    end
    at = at + length
  end
end

return link
