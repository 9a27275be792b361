-- Finds the protocol of a datagram or payload: by the keys that it comes under, or by its content.
local context = require("context")
local fit = require("fit")
local framing = require("framing")
local state = require("state")
local routing = {}

local NONE = {}
-- For each table, such as "udp", the protocols under each key, and those that can be found by content.
local bound, seekers = {}, {}

function routing.bind(protocols)
  bound, seekers = {}, {}
  for _, protocol in ipairs(protocols) do
    for name, keys in pairs(protocol.bound) do
      for key in pairs(keys) do table.insert(state.branch(state.branch(bound, name), key), protocol) end
      if protocol.is_sought then table.insert(state.branch(seekers, name), protocol) end
    end
  end
end

-- Takes the conversation for the protocol from this message on. `keys` start with the receiver's and the sender's;
-- the end with one of the protocol's own is the server.
function routing.claim(protocol, layer, name, keys)
  local ends, own = layer.ends, protocol.bound[name] or NONE
  ends.conversation.claimed[protocol] = state.id
  if ends.conversation.has_roles then return end
  if keys[2] and own[keys[1]] ~= own[keys[2]] then return context.set_client(own[keys[1]] and ends or ends.reverse, state.id) end
  context.assume_client(ends, state.id)
end

-- Where nothing has shown the roles yet, a message that only one end sends does.
function routing.learn_roles(envelope, layer, start, stop)
  local ends, senders = layer.ends, {}
  for sender = 0, 1 do
    layer.sender = sender
    if framing.identify(envelope, layer, start, stop).sender == sender then table.insert(senders, sender) end
  end
  layer.sender = false
  if #senders == 1 then return context.set_client(senders[1] == 0 and ends or ends.reverse, state.id) end
  context.assume_client(ends, state.id)
end

-- Whether a protocol takes a datagram on a key that it is bound to.
local function is_welcome(protocol, layer, start, stop)
  if protocol.detect then
    return fit.of(protocol, layer, start, stop) >= (fit.has_signature(protocol, layer, start, stop) and fit.SOUND or fit.FLAWLESS)
  end
  local captured = math.min(stop, #layer.data)
  layer.protocol = protocol
  if not protocol.is_valid(layer, layer.data, start, captured) then return false end
  -- Many games use one channel. Until one of its messages has shown a game, what it does not know is not its fault.
  return not (layer.carrier and framing.identify(protocol, layer, start, captured).problem)
end

-- Follows handshakes where the protocol is not expected, and is true for what answers a request.
local function answers_request(protocol, layer, start, stop)
  layer.protocol = protocol
  local data, captured, ends = layer.data, math.min(stop, #layer.data), layer.ends
  local kind, requests = framing.identify(protocol, layer, start, captured), state.branch(state.requests, protocol)
  if kind.handshake == "request" and fit.of(protocol, layer, start, stop) == fit.FLAWLESS then
    requests[ends.port] = kind.sender_id and kind.sender_id(layer, data, start, captured) or true
  end
  local id = requests[ends.reverse.port]
  -- The capture may have missed the answer itself, so what follows it counts too.
  if not id or kind.is_unknown or kind.is_outside or (kind.handshake or "accept") ~= "accept" then return false end
  if id ~= true and kind.receiver_id and kind.receiver_id(layer, data, start, captured) ~= id then return false end
  return fit.of(protocol, layer, start, stop) == fit.FLAWLESS
end

local function is_recognised(protocol, name, keys, layer, start, stop)
  local learned = state.branch(state.branch(state.learned_keys, protocol), name)
  local has_signature = fit.has_signature(protocol, layer, start, stop) and fit.of(protocol, layer, start, stop) >= fit.SOUND
  if has_signature or (not protocol.has_signature and answers_request(protocol, layer, start, stop)) then
    -- The server's key serves its other clients too. A tunnel shows itself in every packet, and needs none.
    local key = keys[has_signature and 1 or 2]
    if key and not protocol.addressing then learned[key] = true end
    return true
  end
  return (learned[keys[1]] or learned[keys[2]]) and fit.of(protocol, layer, start, stop) == fit.FLAWLESS
end

-- Whether the conversation is the protocol's, or this datagram shows by its content that it is.
function routing.seek(protocol, name, keys, layer, start, stop)
  if state.is_claimed(layer, protocol) then return true end
  if not layer.is_learning or not is_recognised(protocol, name, keys, layer, start, stop) then return false end
  routing.claim(protocol, layer, name, keys)
  return true
end

-- The protocol that has this conversation, or takes it by one of its keys or by its content.
function routing.find(name, keys, layer, start, stop)
  local by_key, sought = bound[name] or NONE, seekers[name] or NONE
  for _, key in ipairs(keys) do
    for _, protocol in ipairs(by_key[key] or NONE) do
      if state.is_claimed(layer, protocol) then return protocol end
    end
  end
  for _, protocol in ipairs(sought) do
    if state.is_claimed(layer, protocol) then return protocol end
  end
  if not layer.is_learning and not layer.pinfo.in_error_pkt then return nil end
  for _, key in ipairs(keys) do
    for _, protocol in ipairs(by_key[key] or NONE) do
      if is_welcome(protocol, layer, start, stop) then
        if layer.is_learning then routing.claim(protocol, layer, name, keys) end
        return protocol
      end
    end
  end
  for _, protocol in ipairs(sought) do
    if routing.seek(protocol, name, keys, layer, start, stop) then return protocol end
  end
end

return routing
