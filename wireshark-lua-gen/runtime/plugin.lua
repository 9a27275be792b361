-- Registers the protocols, given in order of precedence.
local bindings = require("bindings")
local registry = require("registry")
local replies = require("replies")
local state = require("state")
local stock_ipx = require("stock_ipx")
local stream = require("stream")
local transfer_view = require("transfer_view")
local transport = require("transport")
local plugin = {}

-- By default garbage grows as large as all that the first pass has learned, and then falls out of the processor's cache.
local function collect_sooner()
  collectgarbage("setpause", 135)
  collectgarbage("setstepmul", 4000)
end

-- Adds the references that a table literal cannot hold, and lists every kind of message in `protocol.kinds`.
local function link_parts(protocol, by_name)
  local function link_kind(kind, envelope)
    kind.protocol, kind.envelope = protocol, envelope
    if kind.payload then kind.payload.protocol = by_name[kind.payload.as] end
    table.insert(protocol.kinds, kind)
  end
  protocol.kinds = {}
  for _, envelope in ipairs({ protocol, protocol.items }) do
    envelope.protocol = protocol
    for _, kind in ipairs(envelope.messages) do
      link_kind(kind, envelope)
      if kind.fragments then link_kind(kind.fragments.whole, {}) end
    end
  end
end

local function prepare(protocol)
  registry.create(protocol)
  replies.prepare(protocol)
  transfer_view.prepare(protocol)
  if protocol.on.tcp then stream.prepare(protocol) end
  if protocol.is_stock then stock_ipx.prepare(protocol) end
  registry.publish(protocol)
  bindings.add(protocol)
end

function plugin.register(protocols)
  -- These settings are deprecated in Lua 5.4, and only speed depends on them.
  pcall(collect_sooner)
  local by_name, transfer_names, has_tcp = {}, {}, false
  for _, protocol in ipairs(protocols) do by_name[protocol.name] = protocol end
  local function update() bindings.update(protocols) end
  -- Of the heuristics, the one added last is asked first.
  for n = #protocols, 1, -1 do
    local protocol = protocols[n]
    link_parts(protocol, by_name)
    prepare(protocol)
    protocol.proto.prefs_changed = update
    has_tcp = has_tcp or protocol.on.tcp ~= nil
    for _, kind in ipairs(protocol.transfers) do table.insert(transfer_names, 1, kind.name) end
  end
  update()
  -- Wireshark calls this when a capture opens, and when it closes.
  protocols[1].proto.init = function()
    transfer_view.report_unsaved()
    state.reset()
    update()
  end
  if has_tcp then transport.watch_tcp() end
  if #transfer_names > 0 then
    transport.watch_udp()
    transfer_view.add_menu(transfer_names)
  end
end

return plugin
