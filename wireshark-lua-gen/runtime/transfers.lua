-- Puts chunked transfers together in the first pass.
local file_evidence = require("file_evidence")
local saving = require("saving")
local state = require("state")
local transport = require("transport")
local transfers = {}

local MAX_HOLES_LISTED = 20

local function reach(transfer)
  return transfer.last and transfer.last.offset + #transfer.last.data or 0
end

-- The chunks by offset, and the ranges that none of them covers.
function transfers.layout(transfer)
  local chunks, holes, at = {}, {}, 0
  for _, chunk in pairs(transfer.chunks) do table.insert(chunks, chunk) end
  table.sort(chunks, function(a, b) return a.offset < b.offset end)
  for _, chunk in ipairs(chunks) do
    if chunk.offset > at then table.insert(holes, string.format("%d-%d", at, chunk.offset - 1)) end
    at = math.max(at, chunk.offset + #chunk.data)
  end
  if at < transfer.size then table.insert(holes, string.format("%d-%d", at, transfer.size - 1)) end
  return chunks, holes
end

local function close(transfer)
  if transfer.is_open then transfer.is_open, transfer.flow.open_files = false, math.max(0, (transfer.flow.open_files or 0) - 1) end
end

local function finish(transfer)
  local chunks, holes = transfers.layout(transfer)
  if #holes > 0 then return end
  close(transfer)
  transfer.doubt = file_evidence.doubt(transfer, function()
    transfer.data, transfer.doubt = nil, "some of its bytes were sent again with other values"
    saving.take_back(transfer)
  end)
  if transfer.doubt then return end
  local parts, at = {}, 0
  for n, chunk in ipairs(chunks) do
    parts[n] = chunk.data:sub(at - chunk.offset + 1)
    at = at + #parts[n]
  end
  transfer.data, transfer.frame = table.concat(parts), state.frame
  transfer.ordinal = state.last_file_frame == state.frame and state.last_file_ordinal + 1 or 1
  state.last_file_frame, state.last_file_ordinal = state.frame, transfer.ordinal
  local folder = transfer.kind.folder()
  if folder == "" then return end
  local path, cause = saving.save(transfer, folder)
  if not path then report_failure("podwire: " .. cause) end
end

-- Why a file is not whole, and what will save it.
function transfers.shortfall(transfer)
  if transfer.doubt then return transfer.doubt .. ". " .. transport.remedy(false) end
  local _, holes = transfers.layout(transfer)
  local ranges = table.concat(holes, ", ", 1, math.min(#holes, MAX_HOLES_LISTED))
  return string.format("missing bytes %s. %s", ranges, transport.remedy(transfer.log ~= nil))
end

-- Chunks carry no mark of their file, so where one could be from a later file of the same size, it is taken to be.
local function continues(transfer, chunk)
  if not transfer.is_open or transfer.chunks[chunk.offset] or transfer.log ~= transfer.flow.log then return false end
  local last = transfer.last
  if chunk.channel ~= last.channel then return false end
  if chunk.sequence then return (chunk.offset - last.offset) * (chunk.sequence - last.sequence) > 0 end
  -- Plain datagrams show no gap, so only the receiver's answer tells that a file has ended.
  return chunk.offset > 0 and (transfer.log ~= nil or not last.is_answered)
end

-- The chunk's offset and length, and the file's size; nothing if the chunk does not lie within the file.
function transfers.place(kind, values)
  local index, length, size = values[kind.offset], values[kind.length], kind.size or values[kind.total]
  if index and length and size and index >= 0 and length > 0 and index * kind.unit + length <= size then
    return index * kind.unit, length, size
  end
end

-- The message that carries the chunk lies from `start` to `stop`.
function transfers.learn(kind, values, layer, id, start, stop)
  local offset, length, size = transfers.place(kind, values)
  if not offset or size > kind.max_size then return end
  local flow = layer.flow
  local chunk = { offset = offset, data = (values[kind.data] or ""):sub(1, length), frame = state.frame }
  file_evidence.note(chunk, layer, start, stop)
  state.chunk[id] = chunk

  local transfer = flow[kind]
  local known = transfer and transfer.size == size and transfer.chunks[offset]
  -- Plain datagrams are seen twice at two taps, and on both sides of a relay.
  local is_copy = known and known.data == chunk.data and (known == transfer.last or known.hop ~= chunk.hop)
  if is_copy and not (flow.log or chunk.sequence or known.is_answered) then
    chunk.transfer = transfer
    return
  end
  if not transfer or transfer.size ~= size or not continues(transfer, chunk) then
    chunk.abandons = transfer and transfer.is_open and transfer or nil
    if transfer then close(transfer) end
    transfer = { kind = kind, size = size, flow = flow, log = flow.log, chunks = {}, arrivals = {}, received = 0, is_open = true }
    flow[kind], layer.ends.reverse.answers, flow.open_files = transfer, transfer, (flow.open_files or 0) + 1
    table.insert(state.transfers, transfer)
  end
  if offset > reach(transfer) and not transfer.chunks[reach(transfer)] then chunk.hole = reach(transfer) end
  chunk.transfer, transfer.chunks[offset], transfer.last = transfer, chunk, chunk
  table.insert(transfer.arrivals, chunk)
  transfer.received = transfer.received + #chunk.data
  if transfer.received >= size then finish(transfer) end
end

-- A line for each file of the capture that is not whole, among the kinds that `is_wanted`.
function transfers.shortfalls(is_wanted)
  local lines, first, count = {}, math.huge, 0
  for _, transfer in ipairs(state.transfers) do
    if not transfer.data and is_wanted(transfer.kind) then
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

-- Takes an unknown message, which may be the receiver's acknowledgement.
function transfers.learn_answer(values, flow, id)
  local transfer = flow.answers
  local answer = transfer and transfer.kind.acknowledgement
  if not answer then return end
  for key, value in pairs(answer.match) do
    if values[key] ~= value then return end
  end
  if transfer.data then
    state.inferred[id], flow.answers = answer.name, nil
  else
    transfer.last.is_answered = true
  end
end

return transfers
