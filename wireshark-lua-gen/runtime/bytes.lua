-- Reads numbers from a Lua string, at offsets counted from 0. Only what Lua 5.2 to 5.4 share is used.
local byte = string.byte
local read = {}

local function signed(unsigned, span)
  return function(data, at)
    local value = unsigned(data, at)
    return value >= span / 2 and value - span or value
  end
end

local function unpacked(format)
  return function(data, at)
    return (Struct.unpack(format, data, at + 1))
  end
end

function read.u8(data, at)
  return byte(data, at + 1)
end

function read.u16(data, at)
  local a, b = byte(data, at + 1, at + 2)
  return a * 256 + b
end

function read.u16le(data, at)
  local a, b = byte(data, at + 1, at + 2)
  return b * 256 + a
end

function read.u24(data, at)
  return read.u16(data, at) * 256 + byte(data, at + 3)
end

function read.u24le(data, at)
  return read.u16le(data, at + 1) * 256 + byte(data, at + 1)
end

function read.u32(data, at)
  local a, b, c, d = byte(data, at + 1, at + 4)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

function read.u32le(data, at)
  local a, b, c, d = byte(data, at + 1, at + 4)
  return ((d * 256 + c) * 256 + b) * 256 + a
end

function read.mac(data, at)
  return read.u16(data, at) * 4294967296 + read.u32(data, at + 2)
end

read.i8 = signed(read.u8, 256)
read.i16, read.i16le = signed(read.u16, 65536), signed(read.u16le, 65536)
read.i32, read.i32le = signed(read.u32, 4294967296), signed(read.u32le, 4294967296)
for name, format in pairs({ f32 = "f", f64 = "d", u64 = "E", i64 = "e" }) do
  read[name], read[name .. "le"] = unpacked(">" .. format), unpacked("<" .. format)
end

-- The bits of a value from bit `shift` on, `width` of them.
function read.bits(value, shift, width)
  return math.floor(math.floor(value / 2 ^ shift) % 2 ^ width)
end

return read
