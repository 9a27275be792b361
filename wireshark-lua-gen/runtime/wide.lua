-- Integers of 64 bits. Each is a UInt64, a signed one in two's complement, so `+`, `-` and `*` serve both.
local number = require("number")
local wide = { ZERO = UInt64.new(0), unsigned = {}, signed = {} }
local ZERO, unsigned, signed = wide.ZERO, wide.unsigned, wide.signed

local WRAP = 4294967296

local function is_negative(a)
  return a:higher() >= WRAP / 2
end

local function magnitude(a)
  return is_negative(a) and ZERO - a or a
end

function wide.from_number(value)
  return UInt64.new(math.floor(value % WRAP), math.floor(math.floor(value / WRAP) % WRAP))
end

-- Wireshark's type for a signed field.
function wide.to_int64(a)
  return (Int64.decode(a:encode(true), true))
end

function unsigned.to_number(a)
  return math.floor(a:higher() * (WRAP + 0.0) + a:lower())
end

function signed.to_number(a)
  return is_negative(a) and -unsigned.to_number(ZERO - a) or unsigned.to_number(a)
end

-- Below, at or above 0 as `a` is below, at or above `b`. Each is a Lua number or a UInt64.
function wide.compare(a, is_a_signed, b, is_b_signed)
  local function halves(value, is_signed)
    if type(value) == "number" then
      local high = math.floor(value / WRAP)
      return high, value - high * (WRAP + 0.0)
    end
    return value:higher() - (is_signed and is_negative(value) and WRAP or 0), value:lower()
  end
  local a_high, a_low = halves(a, is_a_signed)
  local b_high, b_low = halves(b, is_b_signed)
  return a_high == b_high and a_low - b_low or a_high - b_high
end

function wide.bit_count(a)
  local count = 0
  while a ~= ZERO do a, count = a:band(a - 1), count + 1 end
  return count
end

function unsigned.divide(a, b)
  return b == ZERO and ZERO or a / b
end

function signed.divide(a, b)
  if b == ZERO then return ZERO end
  local quotient = magnitude(a) / magnitude(b)
  if is_negative(a) == is_negative(b) then return quotient end
  return ZERO - quotient - (magnitude(a) % magnitude(b) == ZERO and 0 or 1)
end

function unsigned.shift_right(a, count)
  return count >= 64 and ZERO or a:rshift(number.shift_count(count))
end

function signed.shift_right(a, count)
  return is_negative(a) and unsigned.shift_right(a:bnot(), count):bnot() or unsigned.shift_right(a, count)
end

for _, kind in ipairs({ unsigned, signed }) do
  kind.band, kind.bor, kind.bxor = ZERO.band, ZERO.bor, ZERO.bxor
  function kind.remainder(a, b) return b == ZERO and ZERO or a - kind.divide(a, b) * b end
  function kind.shift_left(a, count) return count >= 64 and ZERO or a:lshift(number.shift_count(count)) end
end

return wide
