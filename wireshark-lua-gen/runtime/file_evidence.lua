-- Decides whether chunks that cover a file are what the receiver got, by what their carrier shows.
local internet_checksum = require("internet_checksum")
local segment_log = require("segment_log")
local sequencing = require("sequencing")
local state = require("state")
local transport = require("transport")
local file_evidence = {}

local SPLICED = "the capture lacks enough in its middle for its chunks to be from two files"

-- Records what can only be seen while the chunk's packet is dissected.
function file_evidence.note(chunk, layer, start, stop)
  local log = layer.flow.log
  chunk.sequence, chunk.channel, chunk.hop = layer.sequence, layer.channel, layer.hop
  if log then
    chunk.message, chunk.high, chunk.read = layer.data:sub(start + 1, stop), log.high, log.read
  else
    chunk.is_right = transport.is_datagram_right()
  end
end

local function in_doubt(chunk, reason)
  return string.format("bytes %d-%d %s", chunk.offset, chunk.offset + #chunk.data - 1, reason)
end

local function stream_doubt(transfer, retract)
  local chunks = transfer.arrivals
  local stray = segment_log.locate(transfer.log, chunks)
  if stray then return in_doubt(stray, "are damaged, or their copies differ") end
  local is_ascending, has_gap = true, false
  for n = 2, #chunks do
    is_ascending, has_gap = is_ascending and chunks[n].offset > chunks[n - 1].offset, has_gap or chunks[n].lost > 0
    -- The gap could hold the earlier chunks of another file.
    if chunks[n].lost > 0 and chunks[n].lost >= chunks[n].offset then return SPLICED end
  end
  if has_gap and not is_ascending then return SPLICED end
  for _, chunk in ipairs(chunks) do chunk.message = nil end
  state.awaiting_ack[transfer.flow] = { from = chunks[1].from, to = chunks[#chunks].to, retract = retract }
end

local function sequenced_doubt(transfer, retract)
  local chunks, channel = transfer.arrivals, transfer.last.channel
  table.sort(chunks, function(a, b) return a.sequence < b.sequence end)
  for n = 2, #chunks do
    if chunks[n].offset < chunks[n - 1].offset then return SPLICED end
    -- The gap could hold the rest of one file and the start of another.
    if sequencing.count_unseen(channel, chunks[n - 1].sequence, chunks[n].sequence, #chunks) >= #chunks then return SPLICED end
  end
  channel.unacknowledged = { from = chunks[1].sequence, to = chunks[#chunks].sequence + 1, retract = retract }
end

-- Why the file cannot be trusted, if so. `retract` is called if later packets put it in doubt.
function file_evidence.doubt(transfer, retract)
  if transfer.log then return stream_doubt(transfer, retract) end
  if transfer.flow.stream_protocol then return "another plugin keeps this one from seeing TCP's sequence numbers" end
  internet_checksum.mark_damaged(transfer.arrivals)
  for _, chunk in ipairs(transfer.arrivals) do
    if chunk.is_damaged then return in_doubt(chunk, "came in a damaged datagram") end
  end
  return transfer.last.sequence and sequenced_doubt(transfer, retract) or nil
end

return file_evidence
