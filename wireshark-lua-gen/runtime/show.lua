-- Adds fields to the tree, for the generated readers. `m` is the layer that holds their bytes.
local read = require("bytes")
local wide = require("wide")
local show = {}

-- Wireshark reads these from the packet itself.
local IS_READ_BY_WIRESHARK = { ipv4 = true, ether = true, bytes = true }

local function as_wide(value)
  return type(value) == "number" and wide.from_number(value) or value
end

local function show_flags(flags, item, range, value)
  for _, flag in ipairs(flags) do
    item:add(flag.shown, range, read.part(value, flag.bit, 1))
  end
end

function show.value(m, tree, field, from, to, value)
  local kind, range = field.type, m.tvb(from, to - from)
  if field.is_shown_by_wireshark and m.has_stock_header then return tree end
  -- Padding and length prefixes are no fields for filters.
  if not kind then return from < to and tree:add(range, field.label) or tree end
  -- Wireshark would label no bytes as missing ones, but filters should still find the field.
  if from == to and kind == "bytes" then return tree:add(field.shown, range):set_hidden() end
  if IS_READ_BY_WIRESHARK[kind] then return tree:add(field.shown, range) end
  local given = kind == "uint64" and as_wide(value) or kind == "int64" and wide.to_int64(as_wide(value)) or value
  local item = tree:add(field.shown, range, given)
  if from == to and kind ~= "string" then item:set_generated() end
  if field.flags then show_flags(field.flags, item, range, value) end
  return item
end

-- `index` is given for an element of a list.
function show.record(m, tree, field, at, limit, index)
  local item = tree:add(field.shown, m.tvb(at, limit - at))
  return index and item:set_text(string.format("[%d]", index)) or item
end

function show.count(item, field, size, count)
  item:set_len(size)
  item:set_text(string.format("%s: %d in all", field.label, count))
end

return show
