-- Puts chunked transfers together in the first pass.
local saving = require("saving")
local state = require("state")
local transfers = {}

-- A dissector is not told of TCP gaps, so a pause of this many seconds is taken for one. A shorter one is enough when
-- the receiver has sent what may be its acknowledgement.
local MAX_PAUSE, MAX_PAUSE_AFTER_ANSWER = 10, 0.5
-- Without sequence analysis Wireshark hands over resent segments too, up to this many seconds late.
local MAX_RESEND_DELAY = 2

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

local function finish(transfer, flow, pinfo)
  local chunks, holes = transfers.layout(transfer)
  if #holes > 0 then return end
  local parts, at = {}, 0
  for n, chunk in ipairs(chunks) do
    parts[n] = chunk.data:sub(at - chunk.offset + 1)
    at = at + #parts[n]
  end
  local previous = state.finished[#state.finished]
  transfer.data, transfer.frame, transfer.receiver = table.concat(parts), pinfo.number, flow.receiver
  transfer.ordinal = previous and previous.frame == pinfo.number and previous.ordinal + 1 or 1
  table.insert(state.finished, transfer)
  local folder = transfer.kind.folder()
  if folder == "" then return end
  local path, cause = saving.save(transfer, folder)
  if not path then report_failure("podwire: " .. cause) end
end

local function is_resent(transfer, chunk)
  local known = transfer.chunks[chunk.offset]
  if not known or known.data ~= chunk.data or chunk.sequence then return false end
  if chunk.offset > 0 and not transfer.data then return true end
  return get_preference("tcp.analyze_sequence_numbers") == false and chunk.time - known.time < MAX_RESEND_DELAY
end

-- Chunks carry no mark of their file, so where one could be from a later file of the same size, it is taken to be.
local function continues(transfer, chunk, flow)
  local last = transfer.last
  if transfer.data or transfer.chunks[chunk.offset] then return false end
  if chunk.sequence then
    local chunks_apart = (chunk.offset - last.offset) / math.max(#chunk.data, #last.data, 1)
    local messages_apart = chunk.sequence - last.sequence
    return chunks_apart * messages_apart > 0 and math.abs(messages_apart) <= math.abs(chunks_apart) + flow.window
  end
  local hides_gap = flow.losses > transfer.losses and chunk.offset <= reach(transfer)
  local max_pause = last.is_answered and MAX_PAUSE_AFTER_ANSWER or MAX_PAUSE
  return chunk.offset > 0 and not hides_gap and chunk.time - last.time <= max_pause
end

-- The chunk's offset and length, and the file's size; nothing if the chunk does not lie within the file.
function transfers.place(kind, values)
  local index, length, size = values[kind.offset], values[kind.length], kind.size or values[kind.total]
  if index and length and size and index >= 0 and length > 0 and index * kind.unit + length <= size then
    return index * kind.unit, length, size
  end
end

-- `sequence` is the message's number on a reliable link.
function transfers.learn(kind, values, flow, id, pinfo, sequence)
  local offset, length, size = transfers.place(kind, values)
  if not offset or size > kind.max_size then return end
  local chunk = { offset = offset, data = (values[kind.data] or ""):sub(1, length), time = pinfo.rel_ts }
  chunk.frame, chunk.sequence = pinfo.number, sequence
  state.chunk[id] = chunk

  local transfer = flow[kind]
  if transfer and transfer.size == size and is_resent(transfer, chunk) then
    chunk.transfer = transfer
    return
  end
  if not transfer or transfer.size ~= size or not continues(transfer, chunk, flow) then
    chunk.abandons = transfer and not transfer.data and transfer or nil
    transfer = { kind = kind, size = size, chunks = {}, received = 0 }
    flow[kind], flow.reverse.answers = transfer, transfer
  end
  if offset > reach(transfer) and not transfer.chunks[reach(transfer)] then chunk.hole = reach(transfer) end
  chunk.transfer, transfer.chunks[offset], transfer.last, transfer.losses = transfer, chunk, chunk, flow.losses
  transfer.received = transfer.received + #chunk.data
  if transfer.received >= size then finish(transfer, flow, pinfo) end
end

-- Takes an unknown message, which may be the receiver's acknowledgement.
function transfers.learn_answer(values, flow, id)
  local transfer = flow.answers
  local answer = transfer and transfer.kind.acknowledgement
  if not answer then return end
  for name, value in pairs(answer.match) do
    if values[name] ~= value then return end
  end
  if transfer.data then
    state.inferred[id], flow.answers = answer.name, nil
  else
    transfer.last.is_answered = true
  end
end

return transfers
