-- Shows a chunk's place in its transfer, and on the last chunk the whole file.
local registry = require("registry")
local saving = require("saving")
local state = require("state")
local text = require("text")
local tiling = require("tiling")
local transfers = require("transfers")
local transfer_view = {}

local MAX_LINES = 20000

function transfer_view.prepare(protocol)
  for _, kind in ipairs(protocol.transfers) do
    local name, preference = kind.field_name, kind.name:lower() .. "_folder"
    kind.title = kind.name:gsub("^.", string.upper)
    registry.field(protocol, name, "none", kind.title)
    registry.field(protocol, name .. ".data", "bytes", "Data")
    registry.field(protocol, name .. ".size", "uint32", "Size")
    registry.field(protocol, name .. ".chunk", "framenum", "Chunk in")
    registry.field(protocol, name .. ".reassembled_in", "framenum", kind.title .. " complete in")
    if kind.charset then registry.field(protocol, name .. ".line", "string", "Line") end
    registry.expert(protocol, name .. ".hole", "Earlier chunks are missing so far", "SEQUENCE", "NOTE")
    registry.expert(protocol, name .. ".incomplete", "Incomplete " .. kind.name, "REASSEMBLE", "WARN")
    protocol.proto.prefs[preference] = Pref.string("Save each " .. kind.name .. " in", "", "A folder; empty for none")
    function kind.folder() return protocol.proto.prefs[preference] end
    for _, message in ipairs(protocol.kinds) do
      if message.chunk and message.chunk.transfer == kind.name then message.transfer = kind end
    end
  end
end

local function show_lines(field, transfer, tvb, item)
  local lines, count = item:add(tvb(), "Text"), 0
  for at, line in transfer.data:gmatch("()([^\0\r\n]+)") do
    count = count + 1
    if count > MAX_LINES then return end
    local value = transfer.kind.charset(line)
    lines:add(field, tvb(at - 1, #line), value):set_text(text.printable(value))
  end
end

local function show_whole(protocol, transfer, root)
  local shown, name = protocol.shown, transfer.kind.field_name
  -- A Tvb does not outlive its frame, so it is made anew on every visit.
  local tvb = ByteArray.new(transfer.data, true):tvb(transfer.kind.title)
  local item = root:add(shown[name], tvb()):append_text(string.format(", %d bytes", transfer.size))
  item:add(shown[name .. ".size"], transfer.size):set_generated()
  item:add(shown[name .. ".data"], tvb())
  local chunks = item:add(tvb(), "Chunks")
  for _, chunk in ipairs((tiling.lay_out(transfer))) do
    chunks:add(shown[name .. ".chunk"], tvb(math.min(chunk.offset, transfer.size), #chunk.data), chunk.frame)
  end
  if transfer.kind.charset then show_lines(shown[name .. ".line"], transfer, tvb, item) end
end

local function flag_incomplete(protocol, transfer, item, which)
  local name = transfer.kind.name
  local note = string.format("%s %s is not saved: %s", which, name, transfers.shortfall(transfer))
  item:add_proto_expert_info(protocol.experts[transfer.kind.field_name .. ".incomplete"], note)
end

-- Returns what to add to the Info column.
function transfer_view.show(protocol, chunk, pinfo, item, is_detailed)
  local transfer = chunk.transfer
  local name, is_last = transfer.kind.name, transfer.last == chunk
  if transfers.is_tentative(transfer) then return "" end
  if chunk.abandons then flag_incomplete(protocol, chunk.abandons, item, "The previous") end
  if chunk.follows_hole then
    -- A reliable link repairs holes, but TCP has already done what it can.
    local note = string.format("Earlier chunks of this %s are missing so far", name)
    item:add_proto_expert_info(protocol.experts[transfer.kind.field_name .. (chunk.sequence and ".hole" or ".incomplete")], note)
  end
  if not transfer.data then
    if not is_last or not (pinfo.visited or transfer.doubt) then return "" end
    flag_incomplete(protocol, transfer, item, "This")
    return string.format(" [%s not saved]", name)
  elseif is_last then
    if is_detailed then show_whole(protocol, transfer, item) end
    return string.format(" [%s complete, %d bytes]", name, transfer.size)
  elseif is_detailed then
    item:add(protocol.shown[transfer.kind.field_name .. ".reassembled_in"], transfer.frame):set_generated()
  end
  return ""
end

local function save_all(folder)
  local lines = transfers.shortfalls(function() return true end)
  for _, transfer in ipairs(state.transfers) do
    if transfer.data then
      local path, cause = saving.save(transfer, folder)
      table.insert(lines, path and "Saved " .. path or "Not saved: " .. cause)
    end
  end
  TextWindow.new("podwire"):set(#lines > 0 and table.concat(lines, "\n") or "This capture holds no file.")
end

function transfer_view.add_menu(names)
  local title = "Save every " .. table.concat(names, " and ")
  register_menu("podwire/" .. title .. "...", function()
    new_dialog(title, function(folder)
      if folder ~= "" then save_all(folder) end
    end, "Folder")
  end, MENU_TOOLS_UNSORTED)
end

-- tshark has no window for expert info, so it lists what it did not save when the capture closes.
function transfer_view.report_unsaved()
  if gui_enabled() then return end
  for _, line in ipairs(transfers.shortfalls(function(kind) return kind.folder() ~= "" end)) do
    report_failure("podwire: " .. line)
  end
end

return transfer_view
