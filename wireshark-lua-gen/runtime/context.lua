-- What a message is read with besides its bytes: its direction, remembered values, and the messages around it.
local state = require("state")
local context = {}

local CLIENT = {}

-- A history is a list of IDs, each followed by the value that holds from that message on.
local function value_in(history)
  if not history then return nil end
  local low, high = 0, math.floor(#history / 2)
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if history[2 * middle - 1] <= state.id then low = middle else high = middle - 1 end
  end
  return history[2 * low]
end

local function append(history, id, value)
  if history[#history] == value then return end
  history[#history + 1] = id
  history[#history + 1] = value
end

-- From the message `id` on, the sender of `flow` is the client.
function context.set_client(flow, id)
  flow.conversation.has_roles = true
  append(state.branch(flow.conversation, CLIENT), id, flow)
end

-- Until something shows otherwise, the client is the end that spoke first.
function context.assume_client(flow, id)
  flow.conversation[CLIENT] = flow.conversation[CLIENT] or { id, flow }
end

-- 0 for the client and 1 for the server. A layer with a `sender` of its own is being tried as from that end.
function context.sender(layer)
  if layer.sender then return layer.sender end
  return value_in(layer.ends.conversation[CLIENT]) == layer.ends.reverse and 1 or 0
end

local function full_name(name, key)
  return key and string.format("%s[%d]", name, key) or name
end

function context.remembered(layer, name, key)
  local histories = layer.ends.conversation[layer.protocol]
  return histories and value_in(histories[full_name(name, key)]) or 0
end

-- The values that a message leaves for later ones, by name.
function context.left_by(kind, layer, start, stop)
  local data, values = layer.data, {}
  for _, rule in ipairs(kind.remembers or {}) do
    local key = rule.key and rule.key(layer, data, start, stop)
    if key or not rule.key then values[full_name(rule.name, key)] = rule.value(layer, data, start, stop) or nil end
  end
  return values
end

-- The values hold from the message that is due.
function context.remember(layer, values)
  local histories = state.branch(layer.ends.conversation, layer.protocol)
  for name, value in pairs(values) do append(state.branch(histories, name), state.id, value) end
end

-- A new connection starts at the message `id`.
function context.forget(conversation, protocol, id)
  for _, history in pairs(conversation[protocol] or {}) do append(history, id, 0) end
end

function context.carried(layer, path)
  local carrier = layer.carrier
  while carrier and not carrier.keys[path] do carrier = carrier.outer end
  return carrier and carrier.values[carrier.keys[path]] or 0
end

return context
