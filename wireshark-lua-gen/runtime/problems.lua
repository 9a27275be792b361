-- Says what is wrong with a message, in the same words as podwire. Offsets count from the start of the message.
local read = require("bytes")
local checksums = require("checksums")
local problems = {}

function problems.at(field, offset, what)
  return string.format("%s at byte %d %s", field.path, offset, what)
end

function problems.short(field, offset, size, left)
  return problems.at(field, offset, string.format("needs %.0f %s, with %d left", size, size == 1 and "byte" or "bytes", left))
end

function problems.in_switch(what, offset)
  return string.format("%s, at byte %d", what, offset)
end

-- The checksum is in the `rule.own` bytes before `offset`, and covers those from `from` to `to`. A wrong one does not
-- stop the reading, so it is left among the values.
function problems.verify(values, field, rule, message, offset, from, to)
  local given = values[field.key]
  if given == rule.none or values.bad_checksum then return end
  if from < 0 or from > to or to > #message then
    values.bad_checksum = field.path .. " covers bytes that the message lacks"
    return
  end
  local zeroed = message:sub(1, offset - rule.own) .. ("\0"):rep(rule.own) .. message:sub(offset + 1)
  local right = read.part(checksums.of(rule, zeroed:sub(from + 1, to)), 0, rule.count)
  if given ~= right then values.bad_checksum = string.format("%s is 0x%x, but should be 0x%x", field.path, given, right) end
end

return problems
