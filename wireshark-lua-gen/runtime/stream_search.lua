-- Finds where a message starts in a TCP stream, after a gap, a stray byte or a start in mid-stream.
local framing = require("framing")
local state = require("state")
local stream_search = {}

local MAX_ANCHORS_TRIED = 16

-- The size of a message at `at`, as `framing.measure` gives it, but false if its header is not valid.
function stream_search.size_at(protocol, layer, at)
  local data = layer.data
  local size, kind
  -- A header may be cut short by the terminator, so that comes first.
  if protocol.terminator then
    size = framing.measure(protocol, layer, at, #data)
    if size and not protocol.is_valid(layer, data, at, at + size) then return false end
  else
    size = protocol.is_valid(layer, data, at, #data)
    if size then size, kind = framing.measure(protocol, layer, at, #data, true) end
  end
  if size == 0 or (size or #data - at) > protocol.max_size then return false end
  return size, kind
end

local size_at = stream_search.size_at

local function is_typical(protocol, layer, at, size)
  return protocol.is_typical ~= nil and protocol.is_typical(layer, layer.data, at, math.min(at + size, #layer.data))
end

-- How strongly a valid header speaks for a message starting there.
local function evidence_at(protocol, layer, at, size)
  local stop = math.min(at + size, #layer.data)
  local kind = framing.identify(protocol, layer, at, stop)
  local is_usual = (kind.size or size) == size and (not kind.is_typical or kind.is_typical(layer, layer.data, at, stop))
  local has_signature = protocol.has_signature and protocol.has_signature(layer, layer.data, at, stop)
  local weight = has_signature and protocol.distinctive or is_usual and kind.weight or 0
  return weight + (is_typical(protocol, layer, at, size) and 1 or 0)
end

-- The message ends with the data, or where another header is valid.
local function is_confirmed(protocol, layer, at, size)
  return at + size == #layer.data or (at + size < #layer.data and size_at(protocol, layer, at + size))
end

local function is_convincing(protocol, layer, at, size, least_evidence)
  local evidence = evidence_at(protocol, layer, at, size)
  return evidence >= protocol.distinctive or (evidence >= least_evidence and is_confirmed(protocol, layer, at, size))
end

local function search(protocol, layer, from, least_evidence)
  for at = from, #layer.data - protocol.least_size do
    local size = size_at(protocol, layer, at)
    if size and is_convincing(protocol, layer, at, size, least_evidence) then return at end
  end
end

-- Junk can read as a header, and would swallow what follows it.
local function doubt_header(protocol, layer, at, size, is_due)
  local left, has_typical = #layer.data - at, protocol.is_typical ~= nil
  if left < math.min(size, protocol.probe_size) or is_confirmed(protocol, layer, at, size) then return at end
  local looks_typical = is_typical(protocol, layer, at, size)
  -- The body of a long message may hold anything, headers too.
  if (is_due and (looks_typical or not has_typical)) or is_convincing(protocol, layer, at, size, 1) then return at end
  local other = search(protocol, layer, at + 1, 1)
  if not (is_due or looks_typical or not has_typical or size < left) then return other end
  return other and other < at + size and other or at
end

-- Where the next message starts, at `at` or later; nil if none is seen to. `size` is what `size_at` gave there.
-- `is_due`: a message or the stream's start came just before.
function stream_search.next_start(protocol, layer, at, size, is_due)
  if size == nil then return at end
  if protocol.terminator then
    -- What comes before the first terminator may be the end of a message.
    if size and (is_due or evidence_at(protocol, layer, at, size) > 0) then return at end
    local rest = framing.measure(protocol, layer, at, #layer.data)
    return rest and at + rest
  end
  if size then return doubt_header(protocol, layer, at, size, is_due) end
  -- A schema that says nothing of typical headers leaves only the sizes to go by.
  return search(protocol, layer, at + 1, protocol.is_typical and 1 or 0)
end

-- Whether a segment on the protocol's port starts as the protocol would. `is_first`: the stream starts with it.
function stream_search.is_plausible(protocol, layer, is_first)
  local size = size_at(protocol, layer, 0)
  -- Some senders put the terminator in a segment of its own.
  if size == nil and protocol.terminator then
    layer = state.inner(layer, { data = layer.data .. protocol.terminator })
    size = size_at(protocol, layer, 0)
  end
  if size == nil then return protocol.has_signature(layer, layer.data, 0, #layer.data) end
  if not size then return false end
  local is_known = not framing.identify(protocol, layer, 0, math.min(size, #layer.data)).is_unknown
  return (is_first and is_known) or evidence_at(protocol, layer, 0, size) > 0
end

-- Whether a segment on another port is this protocol. It runs on all unclaimed TCP, so it leaves searching to C.
function stream_search.recognises(protocol, layer)
  local data, size = layer.data, size_at(protocol, layer, 0)
  if size then
    local evidence = evidence_at(protocol, layer, 0, size)
    local fills_segment = size == #data and is_typical(protocol, layer, 0, size)
    if evidence > protocol.distinctive or fills_segment then return true end
    if evidence == protocol.distinctive and (size > #data or is_confirmed(protocol, layer, 0, size)) then return true end
  end
  for _, kind in ipairs(protocol.messages) do
    local found = kind.anchor and kind.anchor.offset + 1
    for _ = 1, found and MAX_ANCHORS_TRIED or 0 do
      found = data:find(kind.anchor.bytes, found + 1, true)
      if not found then break end
      local at = found - 1 - kind.anchor.offset
      size = size_at(protocol, layer, at)
      if size and evidence_at(protocol, layer, at, size) > protocol.distinctive then return true end
    end
  end
  return false
end

return stream_search
