-- Dissects one message. A `packet` is what one call of a dissector is given, with its bytes as the string `data`.
local fields = require("fields")
local replies = require("replies")
local state = require("state")
local text = require("text")
local transfer_view = require("transfer_view")
local transfers = require("transfers")
local message = {}

function message.packet(tvb, pinfo, root, flow)
  local is_revisit = pinfo.visited
  return {
    tvb = tvb, data = tvb:len() > 0 and tvb:raw() or "", pinfo = pinfo, root = root, flow = flow or state.flow(pinfo),
    number = pinfo.number, is_revisit = is_revisit,
    -- An ICMP error quotes a packet, which is not that packet sent again.
    is_learning = not is_revisit and not pinfo.in_error_pkt,
  }
end

function message.identify(definition, data, at, size)
  local messages = definition.messages
  for n = 1, #messages - 1 do
    if not messages[n].matches or messages[n].matches(data, at, size) then return messages[n] end
  end
  return messages[#messages]
end

-- Adds to the Info column, after the frame's earlier messages.
function message.announce(protocol, packet, line)
  local columns = packet.pinfo.cols
  local info = columns.info
  columns.protocol = protocol.column
  info:set(state.is_first_line(packet) and line or ", " .. line)
  info:fence()
end

-- Shows the fields of `kind` in the bytes from `start` to `stop`, under `parent` or else at the top of the tree.
function message.show_fields(protocol, kind, packet, start, stop, parent)
  local tvb, root = packet.tvb, packet.root
  -- Most runs of tshark print only the columns.
  local is_detailed = root:referenced(protocol.handle)
  local item = root
  if is_detailed then
    item = parent and parent:add(tvb(start, stop - start), kind.name) or root:add(protocol.proto, tvb(start, stop - start))
    if not parent then item:add(protocol.shown.message, tvb(start, stop - start), kind.name):set_generated() end
  end
  if not is_detailed and kind.essentials and stop - start == kind.size then
    return item, { values = fields.read_fixed(kind.essentials, packet.data, start) }, stop, false
  end
  local run = { tvb = tvb, data = packet.data, start = start, stop = stop, values = {} }
  local claimed = fields.read(kind.fields, run, start, is_detailed and item)
  if is_detailed and claimed < stop then item:add(protocol.shown.unclaimed, tvb(claimed, stop - claimed)) end
  return item, run, claimed, is_detailed
end

local function learn(kind, packet, run, id, start, stop)
  local flow, pinfo = packet.flow, packet.pinfo
  if kind.response or kind.is_response then replies.learn(kind, flow, id, pinfo.rel_ts) end
  if kind.transfer and not packet.is_resent then
    transfers.learn(kind.transfer, run.values, packet, id, packet.data:sub(start + 1, stop))
  end
  if kind.is_unknown then transfers.learn_answer(run.values, flow, id) end
end

-- The message takes `size` bytes from `start`, of which the capture may hold fewer. `problem` is a fault that the
-- caller has seen.
function message.dissect(protocol, kind, packet, start, size, problem)
  local pinfo, stop = packet.pinfo, math.min(start + size, #packet.data)
  local item, run, claimed, is_detailed = message.show_fields(protocol, kind, packet, start, stop)
  local id = state.next_id(packet)
  if not packet.mark and packet.is_learning then learn(kind, packet, run, id, start, stop) end

  local line = kind.name
  if kind.summary[1] then line = line .. " " .. text.summary(kind, run.values) end
  local inferred = kind.is_inferred and kind.name or kind.is_unknown and state.inferred[id]
  local chunk = kind.transfer and state.chunk[id]
  if inferred then
    line = line .. (kind.is_inferred and " [inferred]" or " [inferred: " .. inferred .. "]")
    item:add(protocol.shown.inferred, inferred):set_generated()
  end
  problem = problem or (stop == start + size and (run.problem or kind.problem))
  if not problem and stop == start + size and kind.transfer and not transfers.place(kind.transfer, run.values) then
    problem = "its bytes lie outside the " .. kind.transfer.name
  end
  if problem then
    line = line .. " [malformed: " .. problem .. "]"
    item:add_proto_expert_info(protocol.experts.malformed, "Malformed: " .. problem)
  elseif stop < start + size then
    line = string.format("%s [cut off after %d of its %d bytes]", line, stop - start, size)
    item:add_proto_expert_info(protocol.experts.sliced)
  elseif claimed < stop then
    line = string.format("%s [%d bytes in no field]", line, stop - claimed)
  end
  if is_detailed then
    item:append_text(", " .. line)
    replies.show(protocol, id, item)
  end
  if chunk then line = line .. transfer_view.show(protocol, chunk, pinfo, item, is_detailed) end
  if packet.mark then line = line .. " [" .. packet.mark .. "]" end
  if not packet.is_quiet then message.announce(protocol, packet, line) end
end

return message
