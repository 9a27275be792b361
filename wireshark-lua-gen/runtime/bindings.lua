-- Connects each protocol to Wireshark's port tables, heuristics, Decode As and preferences.
local datagram = require("datagram")
local ipx = require("ipx")
local message = require("message")
local stream = require("stream")
local bindings = {}

local TRANSPORTS = {
  { key = "tcp", table = "tcp.port", preference = "tcp_ports", label = "TCP ports" },
  { key = "udp", table = "udp.port", preference = "udp_ports", label = "UDP ports" },
  { key = "ipx", table = "ipx.socket", preference = "ipx_sockets", label = "IPX sockets" },
}
local ETHERTYPE_IPX, SAP_IPX = 0x8137, 0xe0
local PORT_TYPE_TCP, PORT_TYPE_UDP, PORT_TYPE_IPX = 2, 3, 5

local function parse_ports(ranges)
  local ports = {}
  for low, high in tostring(ranges):gmatch("(%d+)%-?(%d*)") do
    for port = tonumber(low), tonumber(high) or tonumber(low) do ports[port] = true end
  end
  return ports
end

local function bind(protocol)
  for _, transport in ipairs(TRANSPORTS) do
    if protocol.on[transport.key] then
      local ports, old = parse_ports(protocol.proto.prefs[transport.preference]), protocol.bound[transport.key] or {}
      local dissectors = DissectorTable.get(transport.table)
      for port in pairs(old) do
        if not ports[port] then dissectors:remove(port, protocol.proto) end
      end
      for port in pairs(ports) do
        -- Wireshark 4.4 gives a port back to its own IPX when a capture opens. A user's Decode As is left alone.
        local is_taken_back = protocol.addressing and tostring(dissectors:get_dissector(port)) == tostring(Dissector.get("ipx"))
        if not old[port] or is_taken_back then dissectors:add(port, protocol.proto) end
      end
      protocol.bound[transport.key] = ports
    end
  end
end

local function dissect_datagram(protocol, packet, is_expected)
  local size = packet.tvb:reported_len()
  if not datagram.claims(protocol, packet, 0, size, is_expected) then return 0 end
  datagram.dissect(protocol, packet, 0, size)
  return packet.tvb:len()
end

local function dissector_of(protocol)
  return function(tvb, pinfo, root)
    if ipx.is_calling_stock then return 1 end
    -- Wireshark's IPX has taken the header already, as it does in raw 802.3.
    if protocol.addressing and pinfo.port_type == PORT_TYPE_IPX then return 0 end
    local packet = message.packet(tvb, pinfo, root)
    if protocol.addressing then return ipx.dissect(protocol, packet, pinfo.port_type == PORT_TYPE_UDP) end
    if pinfo.port_type == PORT_TYPE_TCP then return stream.dissect(protocol, packet) end
    return dissect_datagram(protocol, packet, true)
  end
end

-- A heuristic calls the plain function: a nested dissector call would lose the right to ask for more of a stream.
local function add_heuristics(protocol, dissect)
  local function take_conversation(tvb, pinfo, root)
    pinfo.conversation = protocol.proto
    return dissect(tvb, pinfo, root) > 0
  end
  if protocol.on.tcp then
    protocol.proto:register_heuristic("tcp", function(tvb, pinfo, root)
      return tvb:len() >= protocol.header_size and stream.recognises(protocol, tvb:raw()) and take_conversation(tvb, pinfo, root)
    end)
  end
  if protocol.on.udp then
    protocol.proto:register_heuristic("udp", function(tvb, pinfo, root)
      if tvb:len() < protocol.header_size then return false end
      if protocol.link then return dissect_datagram(protocol, message.packet(tvb, pinfo, root), false) > 0 end
      return protocol.has_signature(tvb:raw(), 0, tvb:reported_len()) and take_conversation(tvb, pinfo, root)
    end)
  end
end

function bindings.add(protocol, reset)
  local proto, dissect = protocol.proto, dissector_of(protocol)
  proto.dissector = dissect
  protocol.handle, protocol.bound = proto.dissector, {}
  for _, transport in ipairs(TRANSPORTS) do
    local ports = protocol.on[transport.key]
    if ports then
      proto.prefs[transport.preference] = Pref.range(transport.label, table.concat(ports, ","), "Where to expect it", 65535)
      if transport.key ~= "ipx" then DissectorTable.get(transport.table):add_for_decode_as(proto) end
    end
  end
  if protocol.addressing then
    DissectorTable.get("ethertype"):add(ETHERTYPE_IPX, proto)
    DissectorTable.get("llc.dsap"):add(SAP_IPX, proto)
    -- This keeps Wireshark from reading a registration with a junk packet type as SPX.
    for _, socket in ipairs(protocol.addressing.sockets) do DissectorTable.get("ipx.socket"):add(socket, proto) end
  end
  if protocol.detect then add_heuristics(protocol, dissect) end
  bind(protocol)
  function proto.prefs_changed() bind(protocol) end
  function proto.init()
    reset()
    bind(protocol)
  end
end

return bindings
