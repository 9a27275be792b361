-- Finds the protocol of a UDP or IPX payload, and dissects it.
local link = require("link")
local message = require("message")
local state = require("state")
local datagram = {}

local function fits(protocol, packet, start, size)
  if protocol.link then return link.flawless_kind(protocol, packet, start, size) ~= nil end
  return protocol.is_valid(packet.data, start, math.min(size, #packet.data - start))
end

-- `is_expected`: the port, the socket or the user says so. Without that only a handshake can.
function datagram.claims(protocol, packet, start, size, is_expected)
  local flow, pinfo = packet.flow, packet.pinfo
  if flow.protocol or not packet.is_learning then
    local is_ours = flow.protocol == protocol and state.is_claimed(flow, packet)
    return is_ours or (pinfo.in_error_pkt and is_expected and fits(protocol, packet, start, size))
  end
  local learned, source_port = state.learned_ports, packet.source_port or pinfo.src_port
  is_expected = is_expected or learned[source_port] == protocol or learned[packet.destination_port or pinfo.dst_port] == protocol
  if not (is_expected and fits(protocol, packet, start, size)) then
    if not (protocol.link and link.completes_handshake(protocol, packet, start, size)) then return false end
    -- The host's port serves its other clients too.
    learned[source_port] = protocol
  end
  flow.protocol, flow.reverse.protocol = protocol, protocol
  state.claim(flow, packet)
  return true
end

function datagram.dissect(protocol, packet, start, size)
  if protocol.link then return link.dissect(protocol, packet, start, size) end
  local data, stop = packet.data, start + size
  -- With a length field, a datagram can hold several messages.
  repeat
    local captured = math.min(stop, #data) - start
    local length = protocol.length and protocol.is_valid(data, start, captured) and protocol.length(data, start) or 0
    local problem = start + length > stop and string.format("it claims %.0f bytes, but its packet has only %d left", length, stop - start)
    if problem or length < math.max(1, protocol.header_size) then length = stop - start end
    message.dissect(protocol, message.identify(protocol, data, start, math.min(length, captured)), packet, start, length, problem)
    start = start + length
  until start >= math.min(stop, #data)
end

return datagram
