-- Reads a message's fields, and with a tree also shows them. No read goes past `run.stop`.
local read = require("bytes")
local text = require("text")
local fields = {}

local function extent(rule, run, at)
  if rule == "rest" then return run.stop - at end
  return type(rule) == "function" and rule(run.values) or rule
end

local function remember(field, values, value)
  values[field.name] = value
  if field.is_listed then
    values[field] = values[field] or {}
    table.insert(values[field], value)
  end
end

local function show(field, tree, range, value)
  if field.is_stock and field.is_stock() then return end
  local add = field.little and tree.add_le or tree.add
  local is_given = field.is_integer or field.type == "text"
  local item = is_given and tree:add(field.shown, range, value) or add(tree, field.shown, range)
  for _, part in ipairs(field.parts or {}) do add(item, part.shown, range) end
end

local function read_value(field, run, at, size)
  if field.read then return field.read(run.data, at) end
  local raw = run.data:sub(at + 1, at + size)
  if field.type ~= "text" then return raw end
  -- Text in a box of fixed size ends at its first NUL.
  return text.decode(field.width and raw:match("^[^\0]*") or raw, field.upper_half)
end

local function read_leaf(field, run, at, tree)
  local size, left = field.width or extent(field.size, run, at), run.stop - at
  if size < 0 or size > left then
    local noun = size == 1 and "byte" or "bytes"
    run.problem = string.format("%s at byte %d needs %.0f %s, with %d left", field.name, at - run.start, size, noun, left)
    if not field.size or size < 0 or left == 0 then return at end
    size = left
  end
  local value = read_value(field, run, at, size)
  remember(field, run.values, value)
  if field.parts then
    for _, part in ipairs(field.parts) do remember(part, run.values, read.bits(value, part.shift, part.bits)) end
  end
  if tree and (size > 0 or field.type == "text") then show(field, tree, run.tvb(at, size), value) end
  return at + size
end

local function read_single(field, run, at, tree, index)
  if not field.fields then return read_leaf(field, run, at, tree) end
  local item = tree and tree:add(field.shown, run.tvb(at, 0))
  if not index then run.values[field.name] = true end
  local stop = fields.read(field.fields, run, at, item)
  if item then
    item:set_len(stop - at)
    if index then item:set_text(string.format("[%d]", index)) end
  end
  return stop
end

local function read_array(field, run, at, tree)
  local item = tree and tree:add(run.tvb(at, 0), field.name)
  local count, start, index = field.count ~= "rest" and extent(field.count, run, at), at, 0
  while not run.problem and (count and index < count or not count and at < run.stop) do
    at = read_single(field, run, at, item, index)
    index = index + 1
  end
  if field.fields then remember(field, run.values, index) end
  if item then
    item:set_len(at - start)
    item:set_text(string.format("%s: %d in all", field.name:match("[^.]*$"), index))
  end
  return at
end

-- Returns where the fields end. If the bytes end first, `run.problem` says so.
function fields.read(list, run, at, tree)
  local values = run.values
  for n = 1, #list do
    local field = list[n]
    if (field.when and not field.when(values)) or (field.optional and at >= run.stop) then
      values[field.name] = nil
    elseif field.count then
      at = read_array(field, run, at, tree)
    else
      at = read_single(field, run, at, tree)
    end
    if run.problem then break end
  end
  return at
end

-- Reads integers at fixed places, which the caller knows to be there.
function fields.read_fixed(list, data, start)
  local values = {}
  for n = 1, #list do
    local field = list[n]
    values[field.name] = field.read(data, start + field.offset)
  end
  return values
end

return fields
