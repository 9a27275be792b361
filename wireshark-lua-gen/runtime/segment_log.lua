-- The recent segments of one direction of a TCP connection. Wireshark tells a dissector of no gap, damage or resend,
-- so a file is checked against this log before it counts as whole.
local internet_checksum = require("internet_checksum")
local segment_log = {}

local IP_PROTOCOL, CHECKSUM_OFFSET = 6, 16
local WRAP, HALF_WRAP = 4294967296, 2147483648
-- A log that nothing depends on is cut back to a few segments, which still show whether checksums are offloaded.
local LONG, SHORT = 32, 8
-- How far back a resend is compared with its first copy.
local MAX_SEGMENTS_COMPARED = 512
local MAX_HOLES = 64

-- `segments` holds each with its header. Positions are sequence numbers without the wrap; `high` is the highest seen.
-- `read` counts the bytes that Wireshark has handed over as whole messages.
function segment_log.new(flow)
  return { flow = flow, segments = {}, positions = {}, holes = {}, read = 0 }
end

function segment_log.position_of(log, sequence)
  local high = log.high or sequence
  return high + (sequence - high + HALF_WRAP) % WRAP - HALF_WRAP
end

local function copy_at(log, n)
  local segment = log.segments[n]
  return { from = log.positions[n], bytes = segment:sub(math.floor(segment:byte(13) / 16) * 4 + 1) }
end

local function weighed_copies(log, first)
  local copies = {}
  for n = first, #log.segments do
    local copy = copy_at(log, n)
    copy.is_right = internet_checksum.is_right(log.segments[n], CHECKSUM_OFFSET, IP_PROTOCOL, log.flow)
    copies[#copies + 1] = copy
  end
  internet_checksum.mark_damaged(copies)
  return copies
end

-- The range that two copies share, if they differ in it.
local function difference(a, b)
  local from, to = math.max(a.from, b.from), math.min(a.from + #a.bytes, b.from + #b.bytes)
  if from < to and a.bytes:sub(from - a.from + 1, to - a.from) ~= b.bytes:sub(from - b.from + 1, to - b.from) then
    return from, to
  end
end

-- Whether the latest segment gives other bytes than an earlier one, somewhere between `from` and `to`.
function segment_log.contradicts(log, from, to)
  local count = #log.segments
  local latest = copy_at(log, count)
  -- A keep-alive may repeat the last position with any byte.
  if #latest.bytes <= 1 then return false end
  for n = count - 1, math.max(1, count - MAX_SEGMENTS_COMPARED), -1 do
    local first, last = difference(copy_at(log, n), latest)
    if first and first < to and last > from then
      local copies = weighed_copies(log, math.max(1, count - SHORT))
      return not copies[#copies].is_damaged
    end
  end
  return false
end

local function fills_hole(log, from, to)
  local holes, does_fill = {}, false
  for _, hole in ipairs(log.holes) do
    does_fill = does_fill or (from < hole.to and to > hole.from)
    if hole.from < from then holes[#holes + 1] = { from = hole.from, to = math.min(hole.to, from) } end
    if hole.to > to then holes[#holes + 1] = { from = math.max(hole.from, to), to = hole.to } end
  end
  log.holes = holes
  return does_fill
end

local function cut_back(list)
  return { table.unpack(list, #list - SHORT + 1) }
end

-- Returns whether the segment has bytes that no other had, and whether it starts before the end of another.
function segment_log.add(log, segment, from, size, is_needed)
  local count, high, to = #log.segments, log.high or from, from + size
  if count >= LONG and not is_needed then
    log.segments, log.positions, count = cut_back(log.segments), cut_back(log.positions), SHORT
  end
  log.segments[count + 1], log.positions[count + 1] = segment, from
  log.high = to > high and to or high
  if from > high and #log.holes < MAX_HOLES then table.insert(log.holes, { from = high, to = from }) end
  return (from < high and fills_hole(log, from, to)) or to > high, from < high
end

-- The stream as stretches without a gap, in order; and the ranges in which undamaged copies differ.
local function rebuild(log)
  local copies, stretches, conflicts = {}, {}, {}
  for _, copy in ipairs(weighed_copies(log, 1)) do
    if not copy.is_damaged then copies[#copies + 1] = copy end
  end
  table.sort(copies, function(a, b) return a.from < b.from or (a.from == b.from and #a.bytes > #b.bytes) end)
  local furthest, reach = nil, -math.huge
  for _, copy in ipairs(copies) do
    -- A single byte within a longer copy is a keep-alive, or the probe of a closed window.
    if furthest and #copy.bytes > 1 then
      local from, to = difference(furthest, copy)
      if from then conflicts[#conflicts + 1] = { from = from, to = to } end
    end
    if copy.from > reach then stretches[#stretches + 1], reach = { from = copy.from }, copy.from end
    if copy.from + #copy.bytes > reach then
      table.insert(stretches[#stretches], copy.bytes:sub(reach - copy.from + 1))
      furthest, reach = copy, copy.from + #copy.bytes
    end
  end
  for _, stretch in ipairs(stretches) do stretch.bytes = table.concat(stretch) end
  return stretches, conflicts
end

-- The first place, from `from` on, that holds `message`; and the stretch that it lies in.
local function find(stretches, message, from)
  for n, stretch in ipairs(stretches) do
    local start = math.max(1, from - stretch.from + 1)
    local found = start <= #stretch.bytes and stretch.bytes:find(message, start, true)
    if found then return stretch.from + found - 1, n end
  end
end

-- Gives each chunk, in the order in which they came, its range in the stream, and in `lost` the bytes since the one
-- before that were not read as messages. Returns the first chunk that is not in the stream beyond doubt.
function segment_log.locate(log, chunks)
  local stretches, conflicts = rebuild(log)
  local from, previous = -math.huge, nil
  -- An earlier file may have begun with the same message.
  repeat
    local later = find(stretches, chunks[1].message, from + 1)
    local is_possible = later and later + #chunks[1].message <= chunks[1].high
    from = is_possible and later or from
  until not is_possible
  for _, chunk in ipairs(chunks) do
    local position, index = find(stretches, chunk.message, from)
    if not position then return chunk end
    chunk.from, chunk.to = position, position + #chunk.message
    -- Beside a gap, what Wireshark handed over may have been pieces of different messages.
    local read = previous and index == previous.index and chunk.read - previous.read - #previous.message or 0
    chunk.index, chunk.lost = index, previous and position - from - read or 0
    for _, conflict in ipairs(conflicts) do
      if conflict.from < chunk.to and conflict.to > chunks[1].from then return chunk end
    end
    from, previous = chunk.to, chunk
  end
end

return segment_log
