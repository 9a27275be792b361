-- Connects each protocol to Wireshark's tables, heuristics, Decode As and preferences.
local layers = require("layers")
local routing = require("routing")
local state = require("state")
local stock_ipx = require("stock_ipx")
local stream = require("stream")
local stream_search = require("stream_search")
local bindings = {}

-- Wireshark's names for the tables that it has too. It uses its IPX sockets only in raw 802.3 frames.
local WIRESHARK_TABLES = { tcp = "tcp.port", udp = "udp.port", ethertype = "ethertype", [stock_ipx.TABLE] = stock_ipx.SOCKETS }
local TABLES_BY_PORT_TYPE = { [2] = "tcp", [3] = "udp", [stock_ipx.PORT_TYPE] = stock_ipx.TABLE }

-- The dissector that had each key before the plugin.
local displaced = {}

local function keys_of(protocol, name)
  local keys, preference = {}, protocol.preferences[name]
  if not preference then
    for _, key in ipairs(protocol.on[name]) do keys[key] = true end
    return keys
  end
  for low, high in tostring(protocol.proto.prefs[preference.name]):gmatch("(%d+)%-?(%d*)") do
    for key = tonumber(low), tonumber(high) or tonumber(low) do keys[key] = true end
  end
  return keys
end

local function bind(protocol, name)
  local keys, old = keys_of(protocol, name), protocol.bound[name] or {}
  protocol.bound[name] = keys
  if not WIRESHARK_TABLES[name] then return end
  local dissectors = DissectorTable.get(WIRESHARK_TABLES[name])
  for key in pairs(old) do
    if not keys[key] then dissectors:remove(key, protocol.proto) end
  end
  for key in pairs(keys) do
    -- Wireshark 4.4 gives a port back to its own dissector when a capture opens. A user's Decode As is left alone.
    local holder, place = tostring(dissectors:get_dissector(key)), name .. " " .. key
    displaced[place] = displaced[place] or holder
    if not old[key] or holder == displaced[place] then dissectors:add(key, protocol.proto) end
  end
end

-- Follows the preferences. Of two protocols that want a port, the one added last gets it.
function bindings.update(protocols)
  for n = #protocols, 1, -1 do
    for name in pairs(protocols[n].on) do bind(protocols[n], name) end
  end
  routing.bind(protocols)
end

-- Wireshark has chosen `protocol`, but others may share its port. On no port of its own it is the user's choice.
local function datagram_protocol(protocol, name, layer, size)
  local keys, own = { layer.pinfo.dst_port, layer.pinfo.src_port }, protocol.bound[name] or {}
  if state.is_claimed(layer, protocol) then return protocol end
  if protocol.is_stock or not (own[keys[1]] or own[keys[2]]) then
    if layer.is_learning then routing.claim(protocol, layer, name, keys) end
    return protocol
  end
  return routing.find(name, keys, layer, 0, size)
end

local function dissector_of(protocol)
  return function(tvb, pinfo, root)
    if stock_ipx.is_running then return 1 end
    local name = state.segment_flow and "tcp" or (pinfo.src_port + pinfo.dst_port > 0 and TABLES_BY_PORT_TYPE[pinfo.port_type])
    -- Wireshark's IPX has taken the header already.
    if protocol.is_stock and name == stock_ipx.TABLE then return 0 end
    local layer = state.layer(tvb, pinfo, root)
    if name == "tcp" then return stream.dissect(protocol, layer) and #layer.data or 0 end
    local size = tvb:reported_len()
    local taker = datagram_protocol(protocol, name or "ethertype", layer, size)
    if not taker then return 0 end
    layers.datagram(taker, layer, 0, size, not name)
    return tvb:len()
  end
end

-- A heuristic calls plain functions: a nested dissector call would lose the right to ask for more of a stream.
local function seek_in_stream(protocol)
  return function(tvb, pinfo, root)
    if tvb:len() < protocol.least_size then return false end
    local layer = state.layer(tvb, pinfo, root)
    layer.protocol = protocol
    if not stream_search.recognises(protocol, layer) then return false end
    pinfo.conversation = protocol.proto
    return stream.dissect(protocol, layer, true)
  end
end

local function seek_in_datagram(protocol)
  return function(tvb, pinfo, root)
    if tvb:len() < protocol.least_size then return false end
    local layer, size = state.layer(tvb, pinfo, root), tvb:reported_len()
    if not routing.seek(protocol, "udp", { pinfo.dst_port, pinfo.src_port }, layer, 0, size) then return false end
    pinfo.conversation = protocol.proto
    layers.datagram(protocol, layer, 0, size)
    return true
  end
end

function bindings.add(protocol)
  local proto = protocol.proto
  proto.dissector = dissector_of(protocol)
  protocol.handle, protocol.bound = proto.dissector, {}
  for name, preference in pairs(protocol.preferences) do
    proto.prefs[preference.name] = Pref.range(preference.label, table.concat(protocol.on[name], ","), "Where to expect it", 65535)
  end
  for _, name in ipairs({ "tcp", "udp" }) do
    if protocol.on[name] then DissectorTable.get(WIRESHARK_TABLES[name]):add_for_decode_as(proto) end
  end
  if protocol.is_stock then stock_ipx.bind(protocol) end
  if protocol.detect and protocol.on.tcp then proto:register_heuristic("tcp", seek_in_stream(protocol)) end
  if protocol.is_sought and protocol.on.udp then proto:register_heuristic("udp", seek_in_datagram(protocol)) end
end

return bindings
