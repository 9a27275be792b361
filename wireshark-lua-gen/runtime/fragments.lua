-- Joins the pieces of a payload in the first pass.
local state = require("state")
local fragments = {}

-- Without sequence numbers, only time tells a stale piece from one of a later message with the same ID.
local MAX_SECONDS = 30

local function key_of(rule, layer, start, stop)
  local parts = { layer.sequence or "" }
  for n, probe in ipairs(rule.id) do
    parts[n + 1] = probe(layer, layer.data, start, stop)
    if not parts[n + 1] then return nil end
  end
  return table.concat(parts, " ")
end

local function belongs(whole, index, count, piece, now)
  local is_other_count = count > 0 and whole.count and whole.count ~= count
  return not is_other_count and (whole.pieces[index] or piece) == piece and math.abs(now - whole.time) <= MAX_SECONDS
end

-- Returns the whole payload if this piece completes it. `layer` is the piece's own.
function fragments.learn(kind, layer, start, stop, piece)
  local rule, data = kind.fragments, layer.data
  local key, index, count = key_of(rule, layer, start, stop), rule.index(layer, data, start, stop), rule.count(layer, data, start, stop)
  if not key or not index or not count or index < 0 or (count > 0 and index >= count) then return nil end
  local open, now = state.branch(layer.flow, rule), layer.sequence and 0 or layer.pinfo.rel_ts
  local whole = open[key]
  if not whole or not belongs(whole, index, count, piece, now) then whole = { pieces = {}, contiguous = 0 } end
  open[key], whole.pieces[index], whole.time, whole.count = whole, piece, now, count > 0 and count or whole.count
  while whole.pieces[whole.contiguous] do whole.contiguous = whole.contiguous + 1 end
  if not whole.count or whole.contiguous < whole.count then return nil end
  open[key] = nil
  return table.concat(whole.pieces, "", 0, whole.count - 1)
end

return fragments
