-- Stands in front of Wireshark's own IPX, which knows neither the tunnel's messages nor which hop a packet is on.
local datagram = require("datagram")
local message = require("message")
local state = require("state")
local text = require("text")
local ipx = {}

local stock = Dissector.get("ipx")
-- Wireshark's IPX has a field of this name too.
local STOCK_FIELD = "checksum"
local has_stock_header = false

-- True while Wireshark's IPX runs on behalf of this dissector, which then deals with the payload itself.
ipx.is_calling_stock = false

function ipx.prepare(protocol, protocols)
  protocol.riders = {}
  for _, other in ipairs(protocols) do
    if other.on.ipx then table.insert(protocol.riders, other) end
  end
  for _, field in ipairs(protocol.header) do
    if field.name == STOCK_FIELD then field.is_stock = function() return has_stock_header end end
  end
end

local function call_stock(tvb, pinfo, root)
  ipx.is_calling_stock = true
  -- It reports a packet that it finds malformed in the tree, and then raises.
  pcall(stock.call, stock, tvb, pinfo, root)
  ipx.is_calling_stock = false
end

local function is_expected(rider, socket)
  -- A DOS program that forgets to swap the socket's bytes is still worth reading.
  local swapped = socket % 256 * 256 + math.floor(socket / 256)
  return rider.bound.ipx[socket] or (rider.link and rider.bound.ipx[swapped])
end

local function node_at(data, at)
  return text.hex(data:sub(at + 1, at + 6), "")
end

-- The protocol of the payload, and the packet as that protocol sees it.
local function find_rider(protocol, outer, start, size)
  local data, rules, pinfo = outer.data, protocol.addressing, outer.pinfo
  local from, to = rules.source_socket(data, 0), rules.destination_socket(data, 0)
  local flow = state.flow_between(node_at(data, rules.source_node), from, node_at(data, rules.destination_node), to)
  local packet = message.packet(outer.tvb, pinfo, outer.root, flow)
  packet.source_port, packet.destination_port = "ipx " .. from, "ipx " .. to
  packet.hop = tostring(outer.flow) .. tostring(pinfo.dl_src) .. tostring(pinfo.dl_dst)
  for _, rider in ipairs(protocol.riders) do
    if datagram.claims(rider, packet, start, size, is_expected(rider, from) or is_expected(rider, to)) then return rider, packet end
  end
end

function ipx.dissect(protocol, packet, is_tunnel)
  local tvb, data, pinfo, header_size = packet.tvb, packet.data, packet.pinfo, protocol.header_size
  local size = tvb:reported_len()
  local kind = message.identify(protocol, data, 0, #data)
  local length = #data >= header_size and protocol.length(data, 0) or 0
  -- Ethernet pads; DOSBox-X appends to a registration.
  if length >= header_size and length < size and (kind.is_unknown or not is_tunnel) then size = length end
  has_stock_header = length >= header_size
  local rider, inner
  if kind.is_unknown and #data >= header_size then rider, inner = find_rider(protocol, packet, header_size, size - header_size) end

  local is_foreign = kind.is_unknown and not rider
  if has_stock_header then call_stock(is_foreign and tvb or tvb(0, header_size):tvb(), pinfo, packet.root) end
  if rider then
    message.show_fields(protocol, kind, packet, 0, header_size)
    datagram.dissect(rider, inner, header_size, size - header_size)
  else
    -- Wireshark may know the payload, as it does SPX and NCP, and then its summary is the better one.
    packet.is_quiet = is_foreign and has_stock_header and tostring(pinfo.cols.protocol):match("^[%u ]+$") and tostring(pinfo.cols.protocol) ~= "IPX"
    local problem = length > size and string.format("it claims %d bytes, but has %d", length, size)
    message.dissect(protocol, kind, packet, 0, size, problem)
  end
  return tvb:len()
end

return ipx
