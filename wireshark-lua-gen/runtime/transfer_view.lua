-- Shows a chunk's place in its transfer, and on the last chunk the whole file.
local registry = require("registry")
local text = require("text")
local transfers = require("transfers")
local transfer_view = {}

local MAX_LINES = 20000

function transfer_view.prepare(protocol)
  for _, kind in ipairs(protocol.transfers) do
    local name, preference = kind.name, kind.name:lower() .. "_folder"
    kind.title = name:gsub("^.", string.upper)
    registry.field(protocol, name, "none", kind.title)
    registry.field(protocol, name .. ".data", "bytes", "Data")
    registry.field(protocol, name .. ".size", "uint32", "Size")
    registry.field(protocol, name .. ".chunk", "framenum", "Chunk in")
    registry.field(protocol, name .. ".reassembled_in", "framenum", kind.title .. " complete in")
    if kind.is_text then registry.field(protocol, name .. ".line", "string", "Line") end
    registry.expert(protocol, name .. ".hole", "Earlier chunks are missing so far", "SEQUENCE", "NOTE")
    registry.expert(protocol, name .. ".incomplete", "Incomplete " .. name, "REASSEMBLE", "WARN")
    protocol.proto.prefs[preference] = Pref.string("Save each " .. name .. " in", "", "A folder; empty for none")
    function kind.folder() return protocol.proto.prefs[preference] end
    for _, message in ipairs(protocol.messages) do
      if message.name == kind.message then message.transfer = kind end
    end
  end
end

local function show_lines(field, transfer, tvb, item)
  local lines, count = item:add(tvb(), "Text"), 0
  for at, line in transfer.data:gmatch("()([^\0\r\n]+)") do
    count = count + 1
    if count > MAX_LINES then return end
    local value = text.decode(line, transfer.kind.upper_half)
    lines:add(field, tvb(at - 1, #line), value):set_text(text.printable(value))
  end
end

local function show_whole(protocol, transfer, root)
  local shown, name = protocol.shown, transfer.kind.name
  -- A Tvb does not outlive its frame, so it is made anew on every visit.
  local tvb = ByteArray.new(transfer.data, true):tvb(transfer.kind.title)
  local item = root:add(shown[name], tvb()):append_text(string.format(", %d bytes", transfer.size))
  item:add(shown[name .. ".size"], transfer.size):set_generated()
  item:add(shown[name .. ".data"], tvb())
  local chunks = item:add(tvb(), "Chunks")
  for _, chunk in ipairs((transfers.layout(transfer))) do
    chunks:add(shown[name .. ".chunk"], tvb(math.min(chunk.offset, transfer.size), #chunk.data), chunk.frame)
  end
  if transfer.kind.is_text then show_lines(shown[name .. ".line"], transfer, tvb, item) end
end

local function flag_incomplete(protocol, transfer, item, which)
  local _, holes = transfers.layout(transfer)
  local name, ranges = transfer.kind.name, table.concat(holes, ", ", 1, math.min(#holes, 20))
  local note = string.format("%s %s is incomplete; missing bytes %s", which, name, ranges)
  item:add_proto_expert_info(protocol.experts[name .. ".incomplete"], note)
end

-- Returns what to add to the Info column.
function transfer_view.show(protocol, chunk, pinfo, item, is_detailed)
  local transfer = chunk.transfer
  local name, is_last = transfer.kind.name, transfer.last == chunk
  if chunk.abandons then flag_incomplete(protocol, chunk.abandons, item, "The previous") end
  if chunk.hole then
    -- A reliable link repairs holes, but TCP has already done what it can.
    local note = string.format("Bytes %d-%d of this %s are missing so far", chunk.hole, chunk.offset - 1, name)
    item:add_proto_expert_info(protocol.experts[name .. (chunk.sequence and ".hole" or ".incomplete")], note)
  end
  if not transfer.data then
    if is_last and pinfo.visited then flag_incomplete(protocol, transfer, item, "This") end
  elseif is_last then
    if is_detailed then show_whole(protocol, transfer, item) end
    return string.format(" [%s complete, %d bytes]", name, transfer.size)
  elseif is_detailed then
    item:add(protocol.shown[name .. ".reassembled_in"], transfer.frame):set_generated()
  end
  return ""
end

return transfer_view
