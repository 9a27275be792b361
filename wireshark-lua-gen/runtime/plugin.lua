-- Registers the protocols, given in order of precedence.
local bindings = require("bindings")
local ipx = require("ipx")
local link = require("link")
local registry = require("registry")
local replies = require("replies")
local state = require("state")
local stream = require("stream")
local transfer_view = require("transfer_view")
local transport = require("transport")
local plugin = {}

-- By default garbage grows as large as all that the first pass has learned, and then falls out of the processor's cache.
local function collect_sooner()
  collectgarbage("setpause", 125)
  collectgarbage("setstepmul", 400)
end

local function reset()
  transfer_view.report_unsaved()
  state.reset()
end

function plugin.register(protocols)
  -- These settings are deprecated in Lua 5.4, and only speed depends on them.
  pcall(collect_sooner)
  local transfer_names = {}
  -- Of two that claim a port, the one added last wins.
  for n = #protocols, 1, -1 do
    local protocol = protocols[n]
    registry.create(protocol)
    replies.prepare(protocol)
    transfer_view.prepare(protocol)
    if protocol.on.tcp then stream.prepare(protocol) end
    if protocol.link then link.prepare(protocol, protocols) end
    if protocol.addressing then ipx.prepare(protocol, protocols) end
    registry.publish(protocol)
    bindings.add(protocol, reset)
    for _, kind in ipairs(protocol.transfers) do table.insert(transfer_names, 1, kind.name) end
  end
  if #transfer_names > 0 then
    transport.register()
    transfer_view.add_menu(transfer_names)
  end
end

return plugin
