-- How well a datagram fits a protocol, which decides whether a conversation is taken for that protocol.
local framing = require("framing")
-- SOUND: every message can be read, and has the right checksum. FLAWLESS: they also have typical headers, and their
-- fields fill the datagram exactly.
local fit = { UNFIT = 0, SOUND = 1, FLAWLESS = 2 }
local UNFIT, SOUND, FLAWLESS = fit.UNFIT, fit.SOUND, fit.FLAWLESS

local run_fit

local function message_fit(kind, layer, start, size, has_its_length)
  local envelope, data = kind.envelope, layer.data
  -- Of an unknown message, only a length field or the payload inside can be wrong.
  if kind.is_unknown and (kind.problem or not (kind.payload or has_its_length)) then return UNFIT end
  local stop = math.min(start + size, #data)
  local is_cut = stop < start + size
  local _, claimed, limit, problem = framing.read(kind, layer, start, stop, is_cut)
  if problem and not is_cut then return UNFIT end
  local is_typical = not envelope.is_typical or envelope.is_typical(layer, data, start, stop)
  local result = (is_cut or claimed == limit) and (is_typical or (has_its_length and kind.is_distinctive)) and FLAWLESS or SOUND
  if not kind.payload or kind.payload.as ~= "items" or problem then return result end
  local from, length = framing.payload_of(kind, layer, start, size)
  if from and length > 0 and from < #data then return math.min(result, run_fit(envelope.items, layer, from, from + length)) end
  return kind.is_unknown and UNFIT or result
end

function run_fit(envelope, layer, from, stop)
  local result, start, captured = FLAWLESS, from, math.min(stop, #layer.data)
  repeat
    if not envelope.is_valid(layer, layer.data, start, captured) then
      return start == from and UNFIT or captured < stop and result or SOUND
    end
    local kind, size, problem, is_measured = framing.next_in_datagram(envelope, layer, start, stop)
    if problem then return UNFIT end
    if not is_measured and captured == stop and (envelope.length or envelope.terminator or envelope.is_layout) then result = SOUND end
    result = math.min(result, message_fit(kind, layer, start, size, is_measured and envelope.length ~= nil))
    start = start + size
  until start >= captured or result == UNFIT
  return result
end

-- Which end has sent it is not known yet, so the better reading counts.
function fit.of(protocol, layer, start, stop)
  layer.protocol, layer.sender = protocol, 0
  local result = run_fit(protocol, layer, start, stop)
  layer.sender = 1
  if result < FLAWLESS and protocol.has_one_way_messages then result = math.max(result, run_fit(protocol, layer, start, stop)) end
  layer.sender = false
  return result
end

-- A signature can ask for the size on the wire, and so may reach past what was captured.
function fit.has_signature(protocol, layer, start, stop)
  if not protocol.has_signature or #layer.data - start < protocol.header_size then return false end
  layer.protocol = protocol
  if stop <= #layer.data then return protocol.has_signature(layer, layer.data, start, stop) end
  local is_read, does_hold = pcall(protocol.has_signature, layer, layer.data, start, stop)
  return is_read and does_hold
end

-- Joins generated tests into one.
function fit.any_of(tests)
  return function(layer, data, start, stop)
    for n = 1, #tests do
      if tests[n](layer, data, start, stop) then return true end
    end
    return false
  end
end

return fit
