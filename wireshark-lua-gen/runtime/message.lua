-- Shows one message, and learns what it says of later ones.
local connections = require("connections")
local context = require("context")
local framing = require("framing")
local replies = require("replies")
local sequencing = require("sequencing")
local state = require("state")
local summary = require("summary")
local transfer_view = require("transfer_view")
local transfers = require("transfers")
local message = {}

-- Adds to the Info column, after the frame's earlier messages.
function message.announce(protocol, layer, line)
  local columns = layer.pinfo.cols
  local info = columns.info
  columns.protocol = protocol.column
  info:set(state.has_line and ", " .. line or line)
  info:fence()
  state.has_line = true
end

-- The item that a message's fields go under. Most runs of tshark print only the columns, and then there is none.
function message.open(kind, layer, start, stop)
  local protocol, root = kind.protocol, layer.root
  if not root:referenced(protocol.handle) then return nil end
  local range = layer.tvb(start, stop - start)
  -- In a filter, a protocol's name stands for its item's whole tvb, so a message among other bytes needs one of its own.
  local is_part = start < stop and stop - start < #layer.data
  local item = root:add(protocol.proto, is_part and range:tvb()() or range)
  item:add(protocol.shown.message, range, kind.name):set_generated()
  return item
end

-- Follows the message's connection and sequence. Returns a layer with the message's place in them, or with a mark if
-- it was seen before.
function message.place(kind, layer, start, stop, content)
  local id, data = state.id, layer.data
  if layer.is_learning then
    local receiver_id = kind.receiver_id and kind.receiver_id(layer, data, start, stop)
    connections.enter(layer, receiver_id or kind.envelope ~= kind.protocol and layer.connection_id or 0)
    connections.learn(kind, layer, start, stop)
    if kind.ack then sequencing.acknowledge(kind, layer, start, stop) end
  end
  if not kind.sequence then return layer end
  local number, channel
  if layer.is_learning then number, channel = sequencing.learn(kind, layer, start, stop, content, id) end
  local seen = state.repeats[id]
  return state.inner(layer, { sequence = number, channel = channel, mark = seen and seen.mark })
end

-- Takes the message's ID, and in the first pass learns from the message. Returns the ID, and the message's chunk.
function message.learn(kind, layer, start, stop, values)
  local chunk = kind.transfer and transfers.read_chunk(kind, layer, start, stop, values)
  if not layer.is_learning or layer.mark then return state.take_id(), chunk end
  local left = kind.remembers and context.left_by(kind, layer, start, stop)
  local id = state.take_id()
  if left then context.remember(layer, left) end
  if kind.response or kind.is_response then replies.learn(kind, layer.ends, id, layer.pinfo.rel_ts) end
  if chunk and not layer.is_resent and not values.bad_checksum then transfers.learn(kind.transfer, chunk, layer, id, start, stop) end
  if kind.is_unknown then transfers.learn_answer(values, layer.ends, id) end
  return id, chunk
end

-- Adds the links to other frames.
function message.link(kind, layer, id, item)
  local protocol, seen = kind.protocol, kind.sequence and state.repeats[id]
  if item then replies.show(protocol, id, item) end
  if not seen then return end
  item = item or layer.root
  item:add(protocol.shown[seen.mark .. "_of"], seen.frame):set_generated()
  if seen.mark == "resend" then item:add_proto_expert_info(protocol.experts.resend) end
end

-- Dissects a message that hands nothing on. It takes `size` bytes from `start`, of which the capture may hold fewer.
-- `problem` is a fault that the caller has seen. Returns its line in the Info column.
function message.dissect(kind, layer, start, size, problem)
  local protocol, stop = kind.protocol, start + size
  local is_cut = stop > #layer.data
  if is_cut then stop = #layer.data end
  local item = message.open(kind, layer, start, stop)
  local values, claimed, limit, fault = framing.read(kind, layer, start, stop, is_cut, item)
  if is_cut then values.bad_checksum = nil else problem = problem or fault or kind.problem end
  local id, own_chunk = message.learn(kind, layer, start, stop, values)

  local line = summary.of(kind, values)
  local inferred = kind.is_inferred and kind.name or kind.is_unknown and state.inferred[id]
  local parent = item or layer.root
  if inferred then
    line = line .. (kind.is_inferred and " [inferred]" or " [inferred: " .. inferred .. "]")
    parent:add(protocol.shown.inferred, inferred):set_generated()
  end
  if kind.transfer and not (own_chunk or problem or is_cut or kind.chunk.is_variant) then
    problem = "its bytes lie outside the " .. kind.transfer.name
  end
  if problem then
    line = line .. " [malformed: " .. problem .. "]"
    parent:add_proto_expert_info(protocol.experts.malformed, "Malformed: " .. problem)
  elseif is_cut then
    line = string.format("%s [cut off after %d of its %d bytes]", line, stop - start, size)
    parent:add_proto_expert_info(protocol.experts.sliced)
  elseif claimed < limit then
    line = string.format("%s [%d bytes in no field]", line, limit - claimed)
  end
  if item then
    if claimed < limit then item:add(protocol.shown.unclaimed, layer.tvb(claimed, limit - claimed)) end
    item:append_text(", " .. line)
  end
  if item or kind.sequence then message.link(kind, layer, id, item) end
  local chunk = kind.transfer and state.chunk[id]
  if chunk then line = line .. transfer_view.show(protocol, chunk, layer.pinfo, parent, item ~= nil) end
  if layer.mark then line = line .. " [" .. layer.mark .. "]" end
  if not layer.is_quiet then message.announce(protocol, layer, line) end
  return line
end

return message
