-- Turns values into the same words as podwire's timeline.
local read = require("bytes")
local text = require("text")
local wide = require("wide")
local summary = {}

local BYTES_SHOWN = 16
-- The Info column holds no more.
local MAX_VALUES_SHOWN = 2048

-- As JavaScript prints a number after rounding it to six digits.
local function float_text(value)
  if value ~= value then return "NaN" end
  if value == 0 or math.abs(value) == math.huge then return value == 0 and "0" or value > 0 and "Infinity" or "-Infinity" end
  -- C rounds a tie to the even digit, and JavaScript away from zero.
  local sign, first, others, exponent = string.format("%.5e", value * (1 + 2 ^ -52)):match("^(-?)(%d)%D(%d-)0*e(.*)$")
  local digits, point = first .. others, tonumber(exponent) + 1
  if point > 21 or point < -5 then return string.format("%s%s%se%+d", sign, first, others ~= "" and "." .. others or "", point - 1) end
  if point <= 0 then return sign .. "0." .. ("0"):rep(-point) .. digits end
  if #digits <= point then return sign .. digits .. ("0"):rep(point - #digits) end
  return sign .. digits:sub(1, point) .. "." .. digits:sub(point + 1)
end

local function address_text(value, size, format, separator)
  local parts = {}
  for n = 1, size do parts[n] = format:format(read.part(value, 8 * (size - n), 8)) end
  return table.concat(parts, separator)
end

local function integer_text(field, value)
  if type(value) == "number" and not field.hex_digits then return string.format("%d", value) end
  if not field.hex_digits then return tostring(field.is_signed and wide.to_int64(value) or value) end
  local digits = (type(value) == "number" and wide.from_number(value) or value):tohex():match("^0*(.+)$")
  return "0x" .. ("0"):rep(field.hex_digits - #digits) .. digits
end

local OTHER_TEXTS = {
  string = function(value) return '"' .. text.printable(value) .. '"' end,
  bytes = function(value) return text.hex(value:sub(1, BYTES_SHOWN), "") .. (#value > BYTES_SHOWN and "..." or "") end,
  ether = function(value) return address_text(value, 6, "%02x", ":") end,
  ipv4 = function(value) return address_text(value, 4, "%d", ".") end,
  none = function(count) return count == true and "..." or string.format("%d", count) end,
  float = float_text,
  double = float_text,
}

local function value_text(field, value)
  local other, names = OTHER_TEXTS[field.type], field.names
  if other then return other(value) end
  if not names then return integer_text(field, value) end
  local key = type(value) == "number" and value or (field.is_signed and wide.signed or wide.unsigned).to_number(value)
  return names[key] or integer_text(field, value)
end

-- Keeps a field's value in one element of a list.
function summary.collect(values, field, value)
  local texts = values[field] or {}
  values[field] = texts
  if #texts < MAX_VALUES_SHOWN then texts[#texts + 1] = value == nil and "?" or value_text(field, value) end
end

-- A value with its label. Those of small numbers are kept, since most messages repeat them.
local function part_text(part, values, value)
  if value == nil then return part.label and "" or "?" end
  if part.is_collected then return (part.label or "") .. table.concat(values[part.field] or {}, "/") end
  local shown = (part.label or "") .. value_text(part.field, value)
  if type(value) == "number" and value >= 0 and value < 256 and value % 1 == 0 then part[value] = shown end
  return shown
end

-- The message's name and summary. A part is text, or says under which `key` the value of its `field` is.
function summary.of(kind, values)
  local parts, line = kind.summary, ""
  for n = 1, #parts do
    local part = parts[n]
    if part.key then
      local value = values[part.key]
      local shown = type(value) == "number" and part[value] or part_text(part, values, value)
      line = line == "" and part.is_spaced and shown:sub(2) or line .. shown
    else
      line = line .. part.text
    end
  end
  return line == "" and kind.name or kind.name .. " " .. line
end

return summary
