-- Reads numbers from a Lua string, at offsets counted from 0. Only what Lua 5.2 to 5.4 share is used.
local byte, floor = string.byte, math.floor
local read = {}

local function signed(unsigned, span)
  return function(data, at)
    local value = unsigned(data, at)
    return value >= span / 2 and value - span or value
  end
end

function read.u8(data, at)
  return (byte(data, at + 1))
end

function read.u16(data, at)
  local a, b = byte(data, at + 1, at + 2)
  return a * 256 + b
end

function read.u16le(data, at)
  local a, b = byte(data, at + 1, at + 2)
  return b * 256 + a
end

function read.u32(data, at)
  local a, b, c, d = byte(data, at + 1, at + 4)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

function read.u32le(data, at)
  local a, b, c, d = byte(data, at + 1, at + 4)
  return ((d * 256 + c) * 256 + b) * 256 + a
end

function read.i32le(data, at)
  local a, b, c, d = byte(data, at + 1, at + 4)
  return (((d < 128 and d or d - 256) * 256 + c) * 256 + b) * 256 + a
end

read.i8, read.i32 = signed(read.u8, 256), signed(read.u32, 4294967296)
read.i16, read.i16le = signed(read.u16, 65536), signed(read.u16le, 65536)

-- `format` is one of Struct's, such as "<f".
function read.float(data, at, format)
  return (Struct.unpack(format, data, at + 1)) + 0.0
end

-- The `count` bits of a value from bit `shift` on.
function read.part(value, shift, count)
  return floor(floor(value / 2 ^ shift) % 2 ^ count)
end

-- A number of up to 53 bits, from `position` bits into the data. `is_little` starts each byte at its lowest bit.
function read.bits(data, position, count, is_little, is_signed)
  local value, done = 0, 0
  while done < count do
    local used = (position + done) % 8
    local size = math.min(8 - used, count - done)
    local piece = read.part(byte(data, floor((position + done) / 8) + 1), is_little and used or 8 - used - size, size)
    value = is_little and value + piece * 2 ^ done or value * 2 ^ size + piece
    done = done + size
  end
  return floor(is_signed and value >= 2 ^ (count - 1) and value - 2 ^ count or value)
end

-- The same for 33 to 64 bits, as a UInt64 in two's complement.
function read.wide_bits(data, position, count, is_little, is_signed)
  local low = read.bits(data, is_little and position or position + count - 32, 32, is_little)
  local high = read.bits(data, is_little and position + 32 or position, count - 32, is_little, is_signed)
  return UInt64.new(low, high % 4294967296)
end

-- The place, and the spare bits of the byte before it, after `count` more bits.
function read.after_bits(at, spare, count)
  local size = math.ceil((count - spare) / 8)
  return at + size, spare + 8 * size - count
end

-- Where a varint of at most `count` bits ends. Gives nil if it does not end before `limit`, and false if it is too large.
function read.varint_end(data, at, limit, count, is_little)
  local most = math.ceil(count / 7)
  for size = 1, most do
    if at + size > limit then return nil end
    if byte(data, at + size) < 128 then
      local highest = byte(data, is_little and at + size or at + 1) % 128
      return (size < most or highest < 2 ^ (count - 7 * (most - 1))) and at + size
    end
  end
  return false
end

-- The value of a varint, as a UInt64.
function read.varint(data, at, stop, is_little, is_zigzag)
  local value = UInt64.new(0)
  for n = 1, stop - at do value = value:lshift(7) + byte(data, is_little and stop + 1 - n or at + n) % 128 end
  if not is_zigzag then return value end
  return value:lower() % 2 == 1 and value:rshift(1):bnot() or value:rshift(1)
end

-- The number that these digits spell, if it fits 32 bits with or without a sign.
function read.decimal(digits)
  local value = digits:find("^%-?%d+$") and tonumber(digits .. ".0")
  return value and value >= -2147483648 and value <= 4294967295 and floor(value) + 0 or nil
end

-- Where `terminator` first lies between `at` and `limit`, at a multiple of `stride` bytes.
function read.find(data, at, limit, terminator, stride)
  local found = at
  repeat
    found = data:find(terminator, found + 1, true)
    if not found or found - 1 + #terminator > limit then return nil end
  until (found - 1 - at) % stride == 0
  return found - 1
end

-- Where the room for a message's header and body ends: before its trailer, and its terminator if that is there.
function read.body_end(data, start, stop, trailer_size, terminator)
  if terminator and stop - #terminator >= start and data:sub(stop - #terminator + 1, stop) == terminator then
    stop = stop - #terminator
  end
  return math.max(start, stop - trailer_size), stop
end

return read
