-- Dissects the messages of a datagram, and hands their payloads on to the protocols inside.
local fragments = require("fragments")
local framing = require("framing")
local message = require("message")
local routing = require("routing")
local state = require("state")
local stock_ipx = require("stock_ipx")
local text = require("text")
local layers = {}

local MAX_DEPTH = 8
-- Sockets are no UDP ports.
local SOCKETS = stock_ipx.PORT_TYPE * 65536
local ethernet = Dissector.get("eth_withoutfcs")

local function end_at(rule, layer, start, stop)
  local node = layer.data:sub(start + rule.node + 1, start + rule.node + rule.node_size)
  return text.hex(node, ""), SOCKETS + rule.socket(layer, layer.data, start, stop) % 65536
end

-- The layer with the ends that the message's own header gives. Its `hop` tells a relay's two sides apart.
local function with_own_ends(rules, layer, start, stop)
  local from, from_socket = end_at(rules.source, layer, start, stop)
  local to, to_socket = end_at(rules.destination, layer, start, stop)
  local ends, pinfo = state.flow_between(from, from_socket, to, to_socket), layer.pinfo
  local hop = layer.is_learning and string.format("%s %s %s %s", state.outer_hop or "", tostring(layer.ends), tostring(pinfo.dl_src), tostring(pinfo.dl_dst))
  return state.inner(layer, { ends = ends, flow = ends, hop = hop })
end

local function dissect_frame(layer, start, stop)
  local pinfo, outer_hop, segment_flow = layer.pinfo, state.outer_hop, state.segment_flow
  -- Wireshark would keep the outer ports for a frame that has none.
  pinfo.src_port, pinfo.dst_port, state.outer_hop, state.segment_flow = 0, 0, tostring(layer.ends), nil
  -- It shows a malformed frame in the tree, and then raises.
  pcall(ethernet.call, ethernet, layer.tvb(start, math.min(stop, #layer.data) - start):tvb(), pinfo, layer.root)
  state.outer_hop, state.segment_flow = outer_hop, segment_flow
end

local function keys_of(payload, layer, start, stop)
  local keys = {}
  for _, probe in ipairs(payload.keys) do keys[#keys + 1] = probe(layer, layer.data, start, stop) or nil end
  return keys
end

-- What takes a payload: an envelope, `ethernet`, or nothing.
local function taker_of(kind, keys, inner, start, stop)
  local payload = kind.payload
  if stop == start or start >= #inner.data or state.depth >= MAX_DEPTH then return nil end
  if payload.as == "items" then return kind.protocol.items end
  if payload.as == "ethernet" then return ethernet end
  return payload.protocol or routing.find(payload.table, keys, inner, start, stop)
end

local function hand_on(taker, inner, start, stop)
  -- A frame inside comes back through Wireshark, so the depth cannot be an argument.
  state.depth = state.depth + 1
  if taker == ethernet then dissect_frame(inner, start, stop) else layers.datagram(taker, inner, start, stop) end
  state.depth = state.depth - 1
end

-- Shows a piece, and after the one that completes it the whole, in a tab of its own.
local function dissect_fragment(kind, layer, start, size, inner, piece)
  local stop = math.min(start + size, #layer.data)
  local keys, id = keys_of(kind.payload, layer, start, stop), state.id
  if layer.is_learning and not layer.mark and stop == start + size then
    state.joined[id] = fragments.learn(kind, layer, start, stop, piece)
  end
  message.dissect(kind, layer, start, size)
  local data, whole = state.joined[id], kind.fragments.whole
  if not data then return end
  -- Wireshark makes no tab of no bytes.
  inner.data, inner.tvb = data, data == "" and layer.tvb or ByteArray.new(data, true):tvb(whole.name)
  local taker = taker_of(kind, keys, inner, 0, #data)
  if taker then return hand_on(taker, inner, 0, #data) end
  inner.protocol = kind.protocol
  message.dissect(whole, inner, 0, #data)
end

-- Where a protocol takes the payload, the Info column shows its messages in place of this one.
local function dissect_carrier(kind, layer, start, size, problem, from, length)
  local stop = math.min(start + size, #layer.data)
  local is_cut = stop < start + size
  local values, _, _, fault = framing.read(kind, layer, start, stop, is_cut)
  local is_sound = from and not problem and (is_cut or not fault)
  local inner = state.inner(layer, { carrier = { keys = kind.carried, values = values, outer = layer.carrier } })
  if is_sound and kind.fragments and kind.fragments.count(layer, layer.data, start, stop) ~= 1 then
    return dissect_fragment(kind, layer, start, size, inner, layer.data:sub(from + 1, from + length))
  end
  local taker = is_sound and taker_of(kind, keys_of(kind.payload, layer, start, stop), inner, from, from + length)
  if kind.protocol.is_stock then layer.is_quiet = stock_ipx.show(layer, start, stop, not taker) end
  if not taker then return message.dissect(kind, layer, start, size, problem) end

  local item = message.open(kind, layer, start, stop)
  if item then framing.read(kind, layer, start, stop, is_cut, item:append_text(", " .. kind.name)) end
  local id = message.learn(kind, layer, start, stop, values)
  message.link(kind, layer, id, item)
  hand_on(taker, inner, from, from + length)
end

-- Dissects the message that takes `size` bytes from `start`, and what is inside it. A plain protocol's gives its line.
function layers.message(kind, layer, start, size, problem)
  local protocol = kind.protocol
  if protocol.is_plain then return message.dissect(kind, layer, start, size, problem) end
  local stop, from, length = math.min(start + size, #layer.data), nil, nil
  if protocol.addressing and kind.envelope == protocol and not kind.is_to_relay and stop - start >= protocol.header_size then
    layer = with_own_ends(protocol.addressing, layer, start, stop)
  end
  if kind.payload then from, length = framing.payload_of(kind, layer, start, size) end
  if (protocol.sequence or protocol.has_connections) and not kind.is_outside then
    -- A header or trailer may differ in a resend, as a packet's own number does.
    local content = from and layer.data:sub(from + 1, from + length)
      or kind.is_volatile and ""
      or layer.data:sub(start + kind.envelope.header_size + 1, start + size - kind.envelope.trailer_size)
    layer = message.place(kind, layer, start, stop, content)
  end
  if kind.payload then return dissect_carrier(kind, layer, start, size, problem, from, length) end
  if protocol.is_stock then stock_ipx.show(layer, start, stop, false) end
  message.dissect(kind, layer, start, size, problem)
end

-- What follows the last packet with addresses is padding, except that a sender may append to a message for its relay.
local function addressed_size(kind, layer, start, size, stop, is_padded)
  local is_last = start + size < stop and not select(4, framing.next_in_datagram(kind.envelope, layer, start + size, stop))
  return is_last and not is_padded and not kind.payload and stop - start or size, is_last
end

-- Dissects the messages from `start` to `stop`. `is_padded`: they lie straight in a frame, which may have padding.
function layers.datagram(envelope, layer, start, stop, is_padded)
  local protocol, captured = envelope.protocol, math.min(stop, #layer.data)
  layer.protocol = protocol
  repeat
    if protocol.has_one_way_messages and layer.is_learning and not layer.ends.conversation.has_roles then
      routing.learn_roles(envelope, layer, start, captured)
    end
    local kind, size, problem = framing.next_in_datagram(envelope, layer, start, stop)
    local is_last = false
    if envelope.addressing or is_padded then size, is_last = addressed_size(kind, layer, start, size, stop, is_padded) end
    layers.message(kind, layer, start, size, problem)
    start = start + size
  until is_last or start >= captured
end

return layers
