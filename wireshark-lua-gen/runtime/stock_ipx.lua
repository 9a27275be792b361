-- Wireshark has an IPX of its own, which knows neither a tunnel's messages nor which hop a packet is on. The protocol
-- that takes IPX's EtherType stands in front of it, and has it show each header too.
local stock_ipx = { PORT_TYPE = 5, TABLE = "ipx", SOCKETS = "ipx.socket" }

local SAP, HEADER_SIZE = 0xe0, 30
-- Wireshark's IPX has a field of this name too.
local STOCK_FIELD = "checksum"
local stock = Dissector.get("ipx")

-- True while Wireshark's IPX runs for the plugin, which then deals with the payload itself.
stock_ipx.is_running = false

function stock_ipx.prepare(protocol)
  for _, field in pairs(protocol.fields) do field.is_shown_by_wireshark = protocol.prefix == "ipx" and field.path == STOCK_FIELD end
end

function stock_ipx.bind(protocol)
  DissectorTable.get("llc.dsap"):add(SAP, protocol.proto)
  -- This keeps Wireshark from reading a registration with a junk packet type as SPX.
  for _, socket in ipairs(protocol.addressing.sockets) do DissectorTable.get(stock_ipx.SOCKETS):add(socket, protocol.proto) end
end

-- `is_foreign`: no schema knows the payload. Returns true if Wireshark does, as it does SPX and NCP.
function stock_ipx.show(layer, start, stop, is_foreign)
  local tvb, data, pinfo = layer.tvb, layer.data, layer.pinfo
  layer.has_stock_header = stop - start >= HEADER_SIZE and data:byte(start + 3) * 256 + data:byte(start + 4) >= HEADER_SIZE
  if not layer.has_stock_header then return false end
  local shown = is_foreign and (start == 0 and tvb or tvb(start):tvb()) or tvb(start, HEADER_SIZE):tvb()
  stock_ipx.is_running = true
  -- It shows a packet that it finds malformed in the tree, and then raises.
  pcall(stock.call, stock, shown, pinfo, layer.root)
  stock_ipx.is_running = false
  local column = is_foreign and tostring(pinfo.cols.protocol)
  return column and column ~= "IPX" and column:find("^[%u ]+$") ~= nil
end

return stock_ipx
