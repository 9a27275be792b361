-- The checksum of TCP and UDP (RFC 1071), as evidence of whether a receiver took a packet.
local internet_checksum = {}

-- Larger packets were joined by a network card, which leaves their checksum wrong.
local MAX_PACKET_SIZE = 1500
local BLOCK, BLOCK_SIZE = ">" .. ("I"):rep(16), 64

local function address_sum(address)
  local a, b, c, d = address:match("(%d+)%.(%d+)%.(%d+)%.(%d+)$")
  local sum = a and (tonumber(a) + tonumber(c)) * 256 + tonumber(b) + tonumber(d) or 0
  for group in address:gsub("%d+%.[%d.]+$", ""):gmatch("%x+") do sum = sum + tonumber(group, 16) end
  return sum
end

-- Whether `packet`, a header with its payload, has the right checksum at `offset`. Gives nil if the sender left the
-- checksum out, or left it for its network card to finish.
function internet_checksum.is_right(packet, offset, ip_protocol, flow)
  local high, low = packet:byte(offset + 1, offset + 2)
  flow.address_sum = flow.address_sum or address_sum(flow.sender) + address_sum(flow.receiver)
  local sum = flow.address_sum + ip_protocol + #packet
  local given = high * 256 + low
  if given == 0 or (given - sum) % 65535 == 0 or #packet > MAX_PACKET_SIZE then return nil end
  -- Modulo 65535, longer words have the same sum as their halves.
  local padded = packet .. ("\0"):rep(-#packet % BLOCK_SIZE)
  for at = 1, #padded, BLOCK_SIZE do
    local a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p = Struct.unpack(BLOCK, padded, at)
    sum = sum + a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p
  end
  return sum % 65535 == 0
end

-- Of packets with an `is_right`, marks those that were damaged on their way. If most are wrong, none was: the capture
-- was made before the sender's network card filled the checksums in.
function internet_checksum.mark_damaged(packets)
  local lead = 0
  for _, packet in ipairs(packets) do
    if packet.is_right ~= nil then lead = lead + (packet.is_right and 1 or -1) end
  end
  for _, packet in ipairs(packets) do packet.is_damaged = lead >= 0 and packet.is_right == false end
end

return internet_checksum
