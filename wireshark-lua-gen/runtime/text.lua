-- Decodes text. Wireshark takes a Lua string as it is, so every result is valid UTF-8.
local text = { charsets = {} }

local char, floor = string.char, math.floor
local REPLACEMENT = "\239\191\189"

-- `upper_half` holds the characters of the bytes from 128 on.
function text.single_byte(upper_half)
  local characters = {}
  for n, character in ipairs(upper_half) do characters[char(127 + n)] = character end
  return function(raw) return (raw:gsub("[\128-\255]", characters)) end
end

-- Takes a byte above 127 with the continuation bytes after it. As in a browser, what cannot go on counts once.
local function valid_utf8(sequence)
  local lead, second = sequence:byte(1, 2)
  local size = lead >= 245 and 0 or lead >= 240 and 4 or lead >= 224 and 3 or lead >= 194 and 2 or 0
  local low = lead == 224 and 160 or lead == 240 and 144 or 128
  local high = lead == 237 and 159 or lead == 244 and 143 or 191
  if size == 0 or not second or second < low or second > high then return REPLACEMENT:rep(#sequence) end
  if #sequence < size then return REPLACEMENT end
  return sequence:sub(1, size) .. REPLACEMENT:rep(#sequence - size)
end

function text.charsets.utf8(raw)
  return (raw:gsub("[\128-\255][\128-\191]*", valid_utf8))
end

local function character_of(code)
  if code < 128 then return char(code) end
  local tail, room = "", 64
  while code >= room do tail, code, room = char(128 + code % 64) .. tail, floor(code / 64), floor(room / 2) end
  return char(256 - 2 * room + code) .. tail
end

local function utf16(is_little)
  return function(raw)
    local function unit_at(at)
      local first, second = raw:byte(at, at + 1)
      return second and (is_little and second * 256 + first or first * 256 + second)
    end
    local characters, at = {}, 1
    while at <= #raw do
      local code, following = unit_at(at), unit_at(at + 2)
      local is_lead = code and code >= 0xd800 and code < 0xdc00
      if is_lead and following and following >= 0xdc00 and following < 0xe000 then
        code, at = 0x10000 + (code - 0xd800) * 1024 + following - 0xdc00, at + 2
      elseif not code or (code >= 0xd800 and code < 0xe000) then
        code, at = 0xfffd, is_lead and not following and #raw or at
      end
      characters[#characters + 1], at = character_of(code), at + 2
    end
    return table.concat(characters)
  end
end

text.charsets.utf16le, text.charsets.utf16be = utf16(true), utf16(false)

function text.decode(raw, charset, ends_at_nul)
  local decoded = charset(raw)
  return ends_at_nul and decoded:match("^[^\0]*") or decoded
end

function text.length(value)
  return select(2, value:gsub("[^\128-\191]", ""))
end

function text.starts_with(value, start)
  return value:sub(1, #start) == start
end

-- Spells out control and direction characters, as podwire does.
function text.printable(value)
  local function as_byte(character) return string.format("\\x%02x", character:byte(-1)) end
  local function as_code(character)
    local second, third = character:byte(2, 3)
    return string.format("\\u%04x", 0x2000 + second % 64 * 64 + third % 64)
  end
  value = value:gsub("[\0-\31\127]", as_byte):gsub("\194[\128-\159]", as_byte):gsub("\216\156", "\\u061c")
  return (value:gsub("\226\128[\142\143\168-\174]", as_code):gsub("\226\129[\166-\169]", as_code))
end

function text.hex(raw, separator)
  return (string.rep("%02x", #raw, separator):format(raw:byte(1, -1)))
end

return text
