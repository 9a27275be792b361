-- Where a file's chunks belong. A chunk's `place` is its offset or, in a `numbered` kind of file, its number. Those
-- prove their offsets by running without a break, from 0 or from 1, and adding up to the file's size.
local tiling = {}

local MAX_HOLES_LISTED = 20

local function is_tiled(transfer)
  local is_unbroken = transfer.lowest <= 1 and transfer.highest - transfer.lowest + 1 == #transfer.arrivals
  return is_unbroken and transfer.reserved == transfer.size
end

local function chunk_size(transfer)
  return #transfer.arrivals > 1 and transfer.longest or math.max(transfer.longest, transfer.kind.unit)
end

-- Whether the chunk lies within its file, as far as it shows.
function tiling.fits(kind, place, length, size)
  return place >= 0 and length > 0 and (kind.is_numbered and math.max(1, place) * length or place + length) <= size
end

-- Whether the chunk can only be from another file than the transfer's.
function tiling.excludes(transfer, chunk)
  if transfer.chunks[chunk.place] then return true end
  return transfer.kind.is_numbered and transfer.reserved + chunk.length > transfer.size
end

function tiling.is_start(transfer, place)
  return place <= (transfer.kind.is_numbered and math.min(1, transfer.lowest) or 0)
end

-- Whether the chunk's file has some that should have come before it, and have not.
function tiling.follows_hole(transfer, chunk)
  if transfer.last and #transfer.last.data < transfer.last.length then return true end
  if transfer.kind.is_numbered then return chunk.place > (transfer.highest or 0) + 1 end
  return chunk.place > (transfer.reach or 0)
end

function tiling.add(transfer, chunk)
  transfer.chunks[chunk.place], transfer.last = chunk, chunk
  table.insert(transfer.arrivals, chunk)
  transfer.lowest, transfer.highest = math.min(transfer.lowest or math.huge, chunk.place), math.max(transfer.highest or 0, chunk.place)
  transfer.reach = math.max(transfer.reach or 0, chunk.place + #chunk.data)
  transfer.longest, transfer.reserved = math.max(transfer.longest or 0, chunk.length), (transfer.reserved or 0) + chunk.length
end

-- Gives each chunk its `offset`. Returns the chunks in that order, and the ranges that none of them covers.
function tiling.lay_out(transfer)
  local chunks, holes, at = {}, {}, 0
  for n, chunk in ipairs(transfer.arrivals) do chunks[n] = chunk end
  table.sort(chunks, function(a, b) return a.place < b.place end)
  local is_numbered, size, total = transfer.kind.is_numbered, chunk_size(transfer), 0
  local first = transfer.lowest > 0 and transfer.highest * size + chunks[#chunks].length > transfer.size and 1 or 0
  for _, chunk in ipairs(chunks) do
    chunk.offset = not is_numbered and chunk.place or is_tiled(transfer) and total or (chunk.place - first) * size
    if chunk.offset > at then table.insert(holes, string.format("%d-%d", at, chunk.offset - 1)) end
    at, total = math.max(at, chunk.offset + #chunk.data), total + chunk.length
  end
  if at < transfer.size then table.insert(holes, string.format("%d-%d", at, transfer.size - 1)) end
  return chunks, holes
end

-- The file's bytes, if the chunks cover it.
function tiling.join(transfer)
  if transfer.reserved < transfer.size or (transfer.kind.is_numbered and not is_tiled(transfer)) then return nil end
  local chunks, holes = tiling.lay_out(transfer)
  if #holes > 0 then return nil end
  local parts, at = {}, 0
  for n, chunk in ipairs(chunks) do
    parts[n] = chunk.data:sub(at - chunk.offset + 1)
    at = at + #parts[n]
  end
  local data = table.concat(parts)
  -- Chunks may overlap, but must then agree.
  for _, chunk in ipairs(chunks) do
    if data:sub(chunk.offset + 1, chunk.offset + #chunk.data) ~= chunk.data then return nil end
  end
  return data
end

function tiling.what_is_missing(transfer)
  local _, holes = tiling.lay_out(transfer)
  if #holes == 0 then return "its chunks do not fit together" end
  return "missing bytes " .. table.concat(holes, ", ", 1, math.min(#holes, MAX_HOLES_LISTED))
end

return tiling
