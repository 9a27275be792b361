-- What the first pass learns. It is keyed on pinfo alone, because field extractors give nothing in that pass.
local state = {}
local MESSAGES_PER_FRAME = 65536
-- More than there are ports of all transports.
local PORTS = 4194304

function state.reset()
  state.flows = {}
  -- By message ID.
  state.partner, state.delay, state.chunk, state.inferred, state.repeats = {}, {}, {}, {}, {}
  state.transfers, state.unsynced, state.withheld, state.watched_ports = {}, {}, {}, {}
  state.counters = { podwire_messages = {}, podwire_lines = {} }
  state.requests, state.learned_ports = {}, {}
end

local function branch(parent, key)
  local child = parent[key]
  if not child then
    child = {}
    parent[key] = child
  end
  return child
end

-- One direction between two ends. Each end is an address, as a string, and a port.
function state.flow_between(from, from_port, to, to_port)
  local flow = branch(branch(branch(state.flows, from_port * PORTS + to_port), from), to)
  if not flow.reverse then
    local reverse = branch(branch(branch(state.flows, to_port * PORTS + from_port), to), from)
    flow.reverse, flow.sender, flow.receiver, flow.open_files = reverse, from, to, 0
    reverse.reverse, reverse.sender, reverse.receiver, reverse.open_files = flow, to, from, 0
  end
  return flow
end

-- A new TCP connection starts between the same ends.
function state.restart(flow)
  flow.log, flow.unacknowledged, flow.is_waiting, flow.open_files = nil, nil, false, 0
end

function state.flow(pinfo)
  if state.segment_flow then return state.segment_flow end
  local transport = pinfo.port_type * 65536
  return state.flow_between(tostring(pinfo.src), transport + pinfo.src_port, tostring(pinfo.dst), transport + pinfo.dst_port)
end

-- Takes the flow for a protocol from this frame on. A revisit leaves earlier frames as the first pass did.
function state.claim(flow, packet)
  if not flow.since then flow.since, flow.reverse.since = packet.number, packet.number end
end

function state.is_claimed(flow, packet)
  return flow.since ~= nil and flow.since <= packet.number
end

-- Counts the events of one name in the frame's current dissection. pinfo.private is slow, and only a revisit needs it.
local function count_in_frame(packet, name)
  if packet.is_revisit then
    local private = packet.pinfo.private
    local count = tonumber(private[name]) or 0
    private[name] = count + 1
    return count
  end
  local counter = state.counters[name]
  counter.count = counter.frame == packet.number and counter.count + 1 or 0
  counter.frame = packet.number
  return counter.count
end

-- A number for the next message of this frame, the same in every pass.
function state.next_id(packet)
  return packet.number * MESSAGES_PER_FRAME + count_in_frame(packet, "podwire_messages")
end

function state.is_first_line(packet)
  return count_in_frame(packet, "podwire_lines") == 0
end

function state.frame_of(id)
  return math.floor(id / MESSAGES_PER_FRAME)
end

state.reset()
return state
