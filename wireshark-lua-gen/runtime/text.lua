-- Turns values into the same words as podwire's timeline.
local text = {}
local BYTES_SHOWN = 16
local REPLACEMENT = "\239\191\189"

-- Wireshark takes a Lua string as it is, so it must be valid UTF-8.
local function valid_utf8(sequence)
  local lead, second = sequence:byte(1, 2)
  local size = lead >= 245 and 0 or lead >= 240 and 4 or lead >= 224 and 3 or lead >= 194 and 2 or 0
  local low = lead == 224 and 160 or lead == 240 and 144 or 128
  local high = lead == 237 and 159 or lead == 244 and 143 or 191
  if size == 0 or #sequence < size or second < low or second > high then return REPLACEMENT end
  return sequence:sub(1, size) .. REPLACEMENT:rep(#sequence - size)
end

-- `upper_half` holds the characters of the bytes from 128 on. Without it the bytes are UTF-8.
function text.decode(raw, upper_half)
  if not upper_half then return (raw:gsub("[\128-\255][\128-\191]*", valid_utf8)) end
  return (raw:gsub("[\128-\255]", function(character) return upper_half[character:byte() - 127] end))
end

function text.printable(value)
  local function escape(character) return string.format("\\x%02x", character:byte(-1)) end
  return (value:gsub("[\0-\31\127]", escape):gsub("\194[\128-\159]", escape))
end

function text.hex(raw, separator)
  return (string.rep("%02x", #raw, separator):format(raw:byte(1, -1)))
end

function text.of(field, value)
  local name = field.names and field.names[value]
  if name then return name end
  local kind = field.type
  if field.is_integer then
    return field.hex and string.format("0x%0" .. 2 * field.width .. "x", value) or string.format("%d", value)
  elseif kind == "text" then
    return '"' .. text.printable(value) .. '"'
  elseif kind == "bytes" then
    return text.hex(value:sub(1, BYTES_SHOWN), "") .. (#value > BYTES_SHOWN and "..." or "")
  elseif kind == "mac" then
    return text.hex(value, ":")
  elseif kind == "ipv4" then
    return table.concat({ value:byte(1, 4) }, ".")
  elseif kind == "f32" or kind == "f64" then
    return string.format("%.15g", tonumber(string.format("%.6g", value)) or value)
  end
  return kind == "struct" and (field.count and string.format("%d", value) or "...") or tostring(value)
end

function text.summary(message, values)
  local parts = {}
  for n, part in ipairs(message.summary) do
    if type(part) == "string" then
      parts[n] = part
    else
      local list, value = values[part], values[part.name]
      if list then
        local texts = {}
        for index, each in ipairs(list) do texts[index] = text.of(part, each) end
        parts[n] = table.concat(texts, "/")
      else
        parts[n] = value == nil and (part.is_listed and "" or "?") or text.of(part, value)
      end
    end
  end
  return table.concat(parts)
end

return text
