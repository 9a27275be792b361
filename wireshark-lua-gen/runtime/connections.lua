-- Tells apart, in the first pass, the connections that two ends have in turn. Each direction gets a flow of its own.
local context = require("context")
local state = require("state")
local connections = {}

-- What one end has sent in a protocol: its `flows` by the receiver's ID, the `current` one, and the last frame with data.
local function sender_of(ends, protocol)
  return state.branch(ends, protocol)
end

-- Gives the layer the flow of its connection.
function connections.enter(layer, id)
  local sender = sender_of(layer.ends, layer.protocol)
  local flows = state.branch(sender, "flows")
  flows[id] = flows[id] or { receiver = layer.ends.receiver, channels = {} }
  layer.connection_id, layer.flow, sender.current = id, flows[id], flows[id]
end

-- The flow that runs the other way, if it has been seen.
function connections.reverse_of(layer)
  return sender_of(layer.ends.reverse, layer.protocol).current
end

-- Programs without a source of randomness pick the same IDs again, so a restart may show only in their numbers.
function connections.restart(layer)
  layer.ends[layer.protocol], layer.ends.reverse[layer.protocol] = nil, nil
  connections.enter(layer, layer.connection_id)
end

-- A request may be a broadcast, so it is known by its sender alone.
local function requester_key(ends)
  return ends.sender .. " " .. ends.port
end

function connections.learn(kind, layer, start, stop)
  local ends, protocol, frame, id = layer.ends, layer.protocol, state.frame, state.id
  if kind.handshake == "request" then
    state.requests[requester_key(ends)] = { frame = frame, left = context.left_by(kind, layer, start, stop) }
    context.set_client(ends, id)
  elseif kind.handshake == "accept" then
    context.set_client(ends.reverse, id)
    -- An end that asks for a connection after it has used one has left that.
    local used, request = sender_of(ends.reverse, protocol).last_data, state.requests[requester_key(ends.reverse)]
    if used and (request and request.frame or frame) < used then return end
    if used then
      connections.restart(layer)
      context.forget(ends.conversation, protocol, id)
    end
    if request then context.remember(layer, request.left) end
  elseif not kind.handshake and (kind.ack or not kind.payload or kind.payload.as ~= "items") then
    sender_of(ends, protocol).last_data = frame
  end
end

return connections
