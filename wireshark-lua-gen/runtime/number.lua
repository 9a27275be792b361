-- The schema's operators on whole numbers that are exact in a double, where Lua's own differ or are missing.
local floor = math.floor
local number = {}

local WRAP = 4294967296

function number.divide(a, b)
  return b == 0 and 0 or floor(a / b)
end

function number.float_remainder(a, b)
  local remainder = math.fmod(a, b)
  return remainder ~= 0 and (remainder < 0) ~= (b < 0) and remainder + b or remainder
end

function number.remainder(a, b)
  return b == 0 and 0 or number.float_remainder(a, b)
end

for _, name in ipairs({ "band", "bor", "bxor" }) do
  local operation = bit[name]
  number[name] = function(a, b) return operation(a % WRAP, b % WRAP) end
end

function number.shift_count(count)
  return math.max(0, math.min(count, 64))
end

function number.shift_left(a, count)
  return floor(a * 2 ^ number.shift_count(count))
end

function number.shift_right(a, count)
  return floor(a / 2 ^ number.shift_count(count))
end

-- `and` with `or` cannot choose a value that is false.
function number.choose(condition, first, second)
  if condition then return first end
  return second
end

function number.within(value, most)
  return value >= 0 and value <= most
end

return number
