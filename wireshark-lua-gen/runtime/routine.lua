-- Polls and keep-alives make up most of a long capture. Where a TCP segment holds only the routine message that its
-- sender sent last, and no details are wanted, the first pass reuses that one's line.
local replies = require("replies")
local state = require("state")
local routine = {}

-- `kind.routine` is the range of its bytes that do not bear on the line.
function routine.keep(flow, kind, data, line)
  local from, to = kind.routine.from, kind.routine.to
  flow.routine = { kind = kind, line = line, size = #data, from = from, to = to, head = data:sub(1, from), tail = data:sub(to + 1) }
end

-- Returns false, and does nothing, if the layer holds anything else.
function routine.repeat_last(protocol, layer)
  local flow, data = layer.ends, layer.data
  local last = flow.routine
  if not last or #data ~= last.size or data:sub(last.to + 1) ~= last.tail or data:sub(1, last.from) ~= last.head then return false end
  if state.has_line or layer.root:referenced(protocol.handle) then return false end
  local kind, pinfo, id = last.kind, layer.pinfo, state.take_id()
  if kind.response or kind.is_response then replies.learn(kind, flow, id, pinfo.rel_ts) end
  local columns = pinfo.cols
  columns.protocol, columns.info, state.has_line = protocol.column, last.line, true
  return true
end

return routine
