-- What the first pass learns. It is keyed on pinfo alone, because field extractors give nothing in that pass.
--
-- Every message has an ID that is the same in every pass: its frame's number, plus a fraction for each message before
-- it in the frame. What is learnt is stored with the ID from which it holds, so that a revisit sees each frame as the
-- first pass did.
local state = {}

local ID_STEP = 2 ^ -20
-- More than there are ports of all transports.
local PORTS = 4194304

function state.reset()
  state.flows, state.frame = {}, nil
  -- By message ID.
  state.partner, state.delay, state.chunk, state.inferred, state.repeats, state.joined = {}, {}, {}, {}, {}, {}
  state.exchanges = { count = 0, packed = {} }
  state.transfers, state.unsynced, state.withheld, state.watched_ports = {}, {}, {}, {}
  state.requests, state.learned_keys, state.awaiting_ack = {}, {}, {}
end

function state.branch(parent, key)
  local child = parent[key]
  if not child then
    child = {}
    parent[key] = child
  end
  return child
end

-- One direction between two ends. Each end is an address, as a string, and a port. Both directions share a
-- `conversation`, which holds the ID from which each protocol has `claimed` it.
function state.flow_between(from, from_port, to, to_port)
  local by_sender = state.flows[from_port * PORTS + to_port]
  local known = by_sender and by_sender[from] and by_sender[from][to]
  if known then return known end
  local branch = state.branch
  local flow = branch(branch(branch(state.flows, from_port * PORTS + to_port), from), to)
  local reverse = branch(branch(branch(state.flows, to_port * PORTS + from_port), to), from)
  local conversation = { claimed = {} }
  flow.reverse, flow.sender, flow.port, flow.receiver, flow.conversation = reverse, from, from_port, to, conversation
  reverse.reverse, reverse.sender, reverse.port, reverse.receiver, reverse.conversation = flow, to, to_port, from, conversation
  return flow
end

local function flow_of(pinfo)
  local transport = pinfo.port_type * 65536
  return state.flow_between(tostring(pinfo.src), transport + pinfo.src_port, tostring(pinfo.dst), transport + pinfo.dst_port)
end

state.frame_of = math.floor

-- A frame can cause several calls of a dissector. pinfo.private tells the first, but is slow, and only a revisit needs it.
local function is_first_call(pinfo, number, is_revisit)
  if not is_revisit then return state.frame ~= number end
  local private = pinfo.private
  if private.podwire then return false end
  private.podwire = "1"
  return true
end

-- The outermost layer: what one call of a dissector is given, with its bytes as the string `data`. `ends` is the flow
-- between its two addresses, and `flow` that or, in the first pass, a connection within it.
function state.layer(tvb, pinfo, root)
  local number, ends = pinfo.number, state.segment_flow
  local is_revisit = not ends and pinfo.visited
  if is_first_call(pinfo, number, is_revisit) then
    state.frame, state.id, state.has_line, state.depth = number, number, false, 1
  end
  -- An ICMP error quotes a packet, which is not that packet sent again.
  local is_learning = ends ~= nil or (not is_revisit and not pinfo.in_error_pkt)
  ends = ends or flow_of(pinfo)
  return { tvb = tvb, data = tvb:raw(), pinfo = pinfo, root = root, ends = ends, flow = ends, is_learning = is_learning, protocol = false }
end

-- A layer that is like `outer`, except for what `layer` holds.
function state.inner(outer, layer)
  return setmetatable(layer, { __index = outer })
end

-- The ID of the message that is being dissected, after which the next one's is due.
function state.take_id()
  local id = state.id
  state.id = id + ID_STEP
  return id
end

function state.is_claimed(layer, protocol)
  local since = layer.ends.conversation.claimed[protocol]
  return since ~= nil and since <= state.id
end

state.reset()
return state
