-- Tells which message some bytes are, and where it ends. An `envelope` is a protocol, or its items.
local read = require("bytes")
local framing = {}

-- The kind of the message from `start` to `stop`, and whether more bytes could make it another.
function framing.identify(envelope, layer, start, stop)
  local messages, data, is_open = envelope.messages, layer.data, false
  for n = 1, #messages - 1 do
    local kind = messages[n]
    local does_match = kind.matches(layer, data, start, stop)
    if does_match then return kind, is_open end
    if does_match == nil then is_open = true end
  end
  return messages[#messages], is_open
end

local function measure_layout(envelope, layer, start, stop, can_grow)
  local kind, is_open = framing.identify(envelope, layer, start, stop)
  if is_open and can_grow then return nil end
  if kind.is_unknown then return not can_grow and stop - start end
  return kind.measure(layer, layer.data, start, stop), kind
end

-- The size of the message at `start`, which may reach past `stop`. Gives nil if it takes more bytes to tell, and false
-- if nothing can. With layout framing the message's kind comes too. `can_grow`: more bytes may follow `stop`.
function framing.measure(envelope, layer, start, stop, can_grow)
  if envelope.length then
    local size = envelope.length(layer, layer.data, start, stop)
    return size and size >= envelope.least_size and size
  elseif envelope.terminator then
    local found = read.find(layer.data, start, stop, envelope.terminator, 1)
    return found and found + #envelope.terminator - start
  elseif envelope.is_layout then
    return measure_layout(envelope, layer, start, stop, can_grow)
  end
  return false
end

-- The next message of a datagram that ends at `stop`: its kind, its size, what is wrong with that size, and whether
-- the framing gave it. Where that says nothing, the message takes all that is left.
function framing.next_in_datagram(envelope, layer, start, stop)
  local captured, size, kind, problem = math.min(stop, #layer.data), nil, nil, nil
  if not envelope.length or envelope.is_valid(layer, layer.data, start, captured) then
    size, kind = framing.measure(envelope, layer, start, captured)
  end
  if size and start + size > stop then
    problem = string.format("it claims %.0f bytes, but its packet has only %d left", size, stop - start)
  end
  local is_measured = size and size > 0 and not problem
  if not is_measured then size = stop - start end
  return kind or framing.identify(envelope, layer, start, math.min(start + size, captured)), size, problem, is_measured
end

-- Reads a message that lies from `start` to `stop`, or is cut off there. Returns its values, where its body's fields
-- end, where they could, and what is wrong with it.
function framing.read(kind, layer, start, stop, is_cut, tree)
  local envelope, data, values = kind.envelope, layer.data, {}
  local limit, last = stop, stop
  if envelope.has_tail and not is_cut then limit, last = read.body_end(data, start, stop, envelope.trailer_size, envelope.terminator) end
  local claimed, problem = kind.read(layer, data, start, stop, start, limit, values, tree)
  if envelope.read_trailer and not problem and not is_cut then
    problem = select(2, envelope.read_trailer(layer, data, start, stop, limit, last, values, tree))
  end
  return values, claimed, limit, problem or values.bad_checksum
end

-- Where a message's payload starts, and its size; nothing if it does not lie within the message.
function framing.payload_of(kind, layer, start, size)
  local payload, data = kind.payload, layer.data
  local captured = math.min(start + size, #data)
  local offset, length = payload.start(layer, data, start, captured), payload.size(layer, data, start, captured)
  if not offset or not length or length < 0 or start + offset > captured then return nil end
  -- The rest of a sliced packet includes what was cut off.
  if payload.takes_rest and captured < start + size then length = size - offset end
  if offset + length <= size then return start + offset, length end
end

return framing
