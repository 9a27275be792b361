-- The checksums that a schema can name, each from its description in src/schema/checksums.ts.
local read = require("bytes")
local byte, bxor = string.byte, bit.bxor
local checksums = {}
local algorithms = {}

local WRAP = 4294967296

function algorithms.sum(rule, bytes)
  local sum, size = rule.seed, rule.size
  for n = 1, math.floor(#bytes / size) do
    local word = read.bits(bytes, (n - 1) * size * 8, size * 8, rule.isLittle)
    sum = (sum + word * (rule.isWeighted and n or 1)) % WRAP
  end
  return sum
end

function algorithms.xor(rule, bytes)
  local sum = rule.seed
  for at = 1, #bytes do sum = bxor(sum, byte(bytes, at)) end
  return sum
end

function algorithms.internet(rule, bytes)
  local sum = rule.seed
  for at = 1, #bytes, 2 do
    local first, second = byte(bytes, at, at + 1)
    sum = sum + (rule.isLittle and (second or 0) * 256 + first or first * 256 + (second or 0))
  end
  while sum > 65535 do sum = sum % 65536 + math.floor(sum / 65536) end
  return 65535 - sum
end

function algorithms.fletcher(rule, bytes)
  local sum, sum_of_sums = rule.seed, 0
  for at = 1, #bytes do
    sum = (sum + byte(bytes, at)) % rule.modulus
    sum_of_sums = (sum_of_sums + sum) % rule.modulus
  end
  return bit.bor(bit.lshift(sum_of_sums, rule.width), sum)
end

-- A CRC that is not reflected is worked out in the top bits of 32.
function algorithms.crc(rule, bytes)
  local shift = rule.isReflected and 0 or 32 - rule.width
  local crc, polynomial = bit.lshift(rule.seed, shift), bit.lshift(rule.polynomial, shift)
  for at = 1, #bytes do
    crc = bxor(crc, bit.lshift(byte(bytes, at), rule.isReflected and 0 or 24))
    for _ = 1, 8 do
      if rule.isReflected then
        crc = bxor(bit.rshift(crc, 1), crc % 2 == 1 and polynomial or 0)
      else
        crc = bxor(bit.lshift(crc, 1), crc < 0 and polynomial or 0)
      end
    end
  end
  return bxor(bit.rshift(crc, shift), rule.flips or 0)
end

-- An unsigned number of at most 32 bits.
function checksums.of(rule, bytes)
  return algorithms[rule.kind](rule, bytes) % WRAP
end

return checksums
