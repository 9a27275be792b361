-- Puts chunked files together in the first pass.
local file_evidence = require("file_evidence")
local saving = require("saving")
local state = require("state")
local tiling = require("tiling")
local transfers = {}

-- What a message says of its part of a file; nothing if that does not lie within the file.
function transfers.read_chunk(kind, layer, start, stop, values)
  local rule, file_kind = kind.chunk, kind.transfer
  local index, length, size = rule.offset(layer, layer.data, start, stop), values[rule.length], file_kind.size or values[rule.total]
  if not (index and length and size) then return nil end
  local place, data = file_kind.is_numbered and index or index * file_kind.unit, values[rule.data] or ""
  if not tiling.fits(file_kind, place, length, size) then return nil end
  return { place = place, length = length, size = size, data = data:sub(1, length), is_variant = rule.is_variant }
end

-- It has only one loosely fitting message, which may be no chunk at all.
function transfers.is_tentative(transfer)
  return #transfer.arrivals == 1 and transfer.last.is_variant and not transfer.data
end

local function close(transfer)
  if not transfer.is_open then return end
  transfer.is_open, transfer.flow.open_files = false, math.max(0, (transfer.flow.open_files or 0) - 1)
end

local function finish(transfer, data)
  close(transfer)
  transfer.doubt = file_evidence.doubt(transfer, function()
    transfer.data, transfer.doubt = nil, "some of its bytes were sent again with other values"
    saving.take_back(transfer)
  end)
  if transfer.doubt then return end
  local previous = state.last_file
  transfer.data, transfer.frame, state.last_file = data, state.frame, transfer
  transfer.ordinal = previous and previous.frame == state.frame and previous.ordinal + 1 or 1
  local folder = transfer.kind.folder()
  if folder == "" then return end
  local path, cause = saving.save(transfer, folder)
  if not path then report_failure("podwire: " .. cause) end
end

-- Chunks carry no mark of their file, so where one could be from a later file of the same size, it is taken to be.
local function continues(transfer, chunk)
  local last = transfer.last
  if not transfer.is_open or transfer.log ~= transfer.flow.log or chunk.channel ~= last.channel then return false end
  if tiling.excludes(transfer, chunk) then return false end
  if chunk.sequence then return (chunk.place - last.place) * (chunk.sequence - last.sequence) > 0 end
  -- Plain datagrams show no gap, so only the receiver's answer tells that a file has ended.
  return not tiling.is_start(transfer, chunk.place) and (transfer.log ~= nil or not last.is_answered)
end

-- Plain datagrams are seen twice at two taps, and on both sides of a relay.
local function is_copy(transfer, chunk)
  local known = transfer.chunks[chunk.place]
  if not known or known.data ~= chunk.data or transfer.log or chunk.sequence or known.is_answered then return false end
  return known == transfer.last or known.hop ~= chunk.hop
end

local function begin(kind, flow, size)
  local transfer = { kind = kind, size = size, flow = flow, log = flow.log, chunks = {}, arrivals = {}, is_open = true }
  flow.open_files = (flow.open_files or 0) + 1
  table.insert(state.transfers, transfer)
  return transfer
end

-- A flow carries one file of a kind at a time, but a message that only looks like a chunk does not end it.
local function make_current(transfer, chunk, latest)
  for slot, other in pairs(latest) do
    local is_tentative = transfers.is_tentative(other)
    if other ~= transfer and (is_tentative or not transfers.is_tentative(transfer)) then
      if other.is_open and not is_tentative then chunk.abandons = other end
      close(other)
      latest[slot] = nil
    end
  end
  if latest[1] ~= transfer and latest[2] ~= transfer then latest[latest[1] and 2 or 1] = transfer end
end

-- The message that carries the chunk lies from `start` to `stop`.
function transfers.learn(kind, chunk, layer, id, start, stop)
  if chunk.size > kind.max_size then return end
  chunk.frame, state.chunk[id] = state.frame, chunk
  file_evidence.note(chunk, layer, start, stop)
  local latest, transfer = state.branch(layer.flow, kind), nil
  for _, each in pairs(latest) do
    if each.size == chunk.size and is_copy(each, chunk) then
      chunk.transfer = each
      return
    end
    if each.size == chunk.size and continues(each, chunk) then transfer = each end
  end
  transfer = transfer or begin(kind, layer.flow, chunk.size)
  chunk.transfer, chunk.follows_hole = transfer, tiling.follows_hole(transfer, chunk)
  tiling.add(transfer, chunk)
  local data = tiling.join(transfer)
  if data then finish(transfer, data) end
  make_current(transfer, chunk, latest)
  if not transfers.is_tentative(transfer) then layer.ends.reverse.answers = transfer end
end

-- Takes an unknown message, which may be the receiver's acknowledgement.
function transfers.learn_answer(values, flow, id)
  local transfer = flow.answers
  local answer = transfer and transfer.kind.acknowledgement
  if not answer then return end
  for key, value in pairs(answer.match) do
    if values[key] ~= value then return end
  end
  transfer.last.is_answered = true
  if transfer.data then state.inferred[id], flow.answers = answer.name, nil end
end

-- Why a file is not whole, and what will save it.
function transfers.shortfall(transfer)
  local remedy = transfer.log and transfer.log.remedy or "podwire extract saves as much of it as the capture proves"
  return (transfer.doubt or tiling.what_is_missing(transfer)) .. ". " .. remedy
end

-- A line for each file of the capture that is not whole, among the kinds that `is_wanted`.
function transfers.shortfalls(is_wanted)
  local lines, first, count = {}, math.huge, 0
  for _, transfer in ipairs(state.transfers) do
    if not transfer.data and not transfers.is_tentative(transfer) and is_wanted(transfer.kind) then
      local what = string.format("the %s for %s from frame %d", transfer.kind.name, transfer.flow.receiver, transfer.arrivals[1].frame)
      table.insert(lines, string.format("Not saved: %s: %s", what, transfers.shortfall(transfer)))
    end
  end
  for frame, withheld in pairs(state.withheld) do
    if is_wanted(withheld.protocol.transfers[1]) then first, count = math.min(first, frame), count + 1 end
  end
  if count > 0 then
    local what = string.format("any file in the TCP segments that Wireshark withheld (%d from frame %d on)", count, first)
    table.insert(lines, string.format("Not saved: %s. %s", what, state.withheld[first].remedy))
  end
  return lines
end

return transfers
