-- Stands between IP and Wireshark's own TCP and UDP, and passes everything on. Only here can Lua see sequence numbers
-- and checksums in the first pass.
local read = require("bytes")
local context = require("context")
local internet_checksum = require("internet_checksum")
local segment_log = require("segment_log")
local state = require("state")
local transport = {}

local byte = string.byte
local TCP, UDP, UDP_CHECKSUM_OFFSET = 6, 17, 6
local PORT_TYPE_TCP = 2 * 65536
local TCP_HEADER_SIZE, SYN, RST, ACK = 20, 2, 4, 16
local HEADER_SIZES = {}
for value = 0, 255 do HEADER_SIZES[value] = 4 * read.part(value, 4, 4) end
local WITHHELD = "Wireshark withheld these bytes from the plugin, so a file that they are part of is not saved. %s"

-- What the first pass is in the middle of.
local segment, sequence, payload_size, is_logged, datagram
local is_new, is_late, was_handed_over

-- What will save a file whose segment Wireshark withheld.
local function remedy()
  local is_off = is_late and not get_preference("tcp.reassemble_out_of_order")
  return is_off and "Turn on tcp.reassemble_out_of_order, or use podwire extract" or "Use podwire extract"
end

local function acknowledge(flow, number)
  local file = state.awaiting_ack[flow]
  file.from = math.max(file.from, segment_log.position_of(flow.log, number))
  if file.from >= file.to then state.awaiting_ack[flow] = nil end
end

-- A new connection starts between these ends, perhaps with the same numbers as the last.
local function restart(flow, is_client, frame)
  flow.log, state.awaiting_ack[flow], flow.open_files, flow.is_waiting, flow.is_synced = nil, nil, nil, false, true
  context.set_client(is_client and flow or flow.reverse, frame)
  for protocol in pairs(flow.conversation.claimed) do context.forget(flow.conversation, protocol, frame) end
end

local function log_segment(flow)
  local log, file = flow.log or segment_log.new(flow), state.awaiting_ack[flow]
  local from = segment_log.position_of(log, sequence)
  flow.log = log
  if from > (log.high or from) then flow.is_synced = false end
  local is_needed = flow.is_waiting or file or log.holes[1] or (flow.open_files or 0) > 0
  is_new, is_late = segment_log.add(log, segment, from, payload_size, is_needed)
  is_new = is_new and payload_size > 1
  if file and is_late and segment_log.contradicts(log, file.from, file.to) then
    state.awaiting_ack[flow] = nil
    file.retract()
  end
end

-- Tells that the current segment has reached `protocol`, and has the flow watched from now on. Returns true if the
-- segment is a mere resend.
function transport.take_segment(protocol, flow, pinfo)
  was_handed_over, flow.stream_protocol = true, protocol
  if segment and not is_logged then
    state.watched_ports[pinfo.src_port * 65536 + pinfo.dst_port] = true
    state.watched_ports[pinfo.dst_port * 65536 + pinfo.src_port] = true
    is_logged = true
    log_segment(flow)
  end
  return is_late and not is_new
end

-- Whether the current UDP datagram's checksum is right; nil if that cannot be told.
function transport.is_datagram_right()
  local tvb = datagram and datagram.tvb
  if not tvb or tvb:len() < tvb:reported_len() then return nil end
  return internet_checksum.is_right(tvb:raw(), UDP_CHECKSUM_OFFSET, UDP, { sender = tostring(datagram.sender), receiver = tostring(datagram.receiver) })
end

-- A segment in the middle of a message is not handed over either, and nor is one that waits for an earlier one.
local function is_withheld(flow)
  if not is_new or (flow.is_waiting and not is_late) then return false end
  return not (get_preference("tcp.reassemble_out_of_order") and (is_late or flow.log.holes[1]))
end

-- Takes in a segment of the first pass. Returns its flow if that is watched, and the segment has a payload.
local function watch(tvb, pinfo)
  local bytes, size = tvb:raw(), tvb:reported_len()
  if #bytes < TCP_HEADER_SIZE then return nil end
  local a, b, c, d, e, f, g, h, _, _, _, _, header, flags = byte(bytes, 1, 14)
  local from, to, control = a * 256 + b, c * 256 + d, flags % 8
  if control >= RST then return nil end
  sequence, payload_size = ((e * 256 + f) * 256 + g) * 256 + h, size - HEADER_SIZES[header]
  is_logged, is_new, is_late, was_handed_over = state.watched_ports[from * 65536 + to], false, false, false
  -- The checksum of a sliced segment says nothing.
  segment = payload_size > 0 and (#bytes == size and bytes or bytes:sub(1, 16) .. "\0\0" .. bytes:sub(19))
  if control < SYN and not (is_logged and (segment or next(state.awaiting_ack))) then return nil end
  local flow = state.flow_between(tostring(pinfo.src), PORT_TYPE_TCP + from, tostring(pinfo.dst), PORT_TYPE_TCP + to)
  if control >= SYN then
    segment = nil
    return restart(flow, flags % 32 < ACK, pinfo.number)
  end
  if state.awaiting_ack[flow.reverse] and flags % 32 >= ACK then acknowledge(flow.reverse, read.u32(bytes, 8)) end
  if not segment then return nil end
  log_segment(flow)
  return flow
end

local function pass_segment(stock, tvb, pinfo, root)
  local flow = not pinfo.visited and not pinfo.in_error_pkt and watch(tvb, pinfo) or nil
  state.segment_flow = flow
  -- It shows a malformed packet in the tree, and then raises.
  pcall(stock.call, stock, tvb, pinfo, root)
  segment, state.segment_flow = nil, nil
  if flow and not was_handed_over then
    local protocol = flow.stream_protocol or flow.reverse.stream_protocol
    if protocol and protocol.transfers[1] and is_withheld(flow) then
      flow.log.remedy = remedy()
      state.withheld[pinfo.number] = { protocol = protocol, remedy = flow.log.remedy }
    end
  end
  local withheld = next(state.withheld) and state.withheld[pinfo.number]
  if withheld then root:add_proto_expert_info(withheld.protocol.experts.withheld, WITHHELD:format(withheld.remedy)) end
end

local function pass_datagram(stock, tvb, pinfo, root)
  datagram = { tvb = tvb, sender = pinfo.src, receiver = pinfo.dst }
  pcall(stock.call, stock, tvb, pinfo, root)
  datagram = nil
end

local function stand_before(name, number, pass)
  local title = string.format("podwire's look at %s (if disabled, no %s is decoded)", name:upper(), name:upper())
  local proto, stock = Proto("podwire." .. name, title), Dissector.get(name)
  function proto.dissector(tvb, pinfo, root) pass(stock, tvb, pinfo, root) end
  -- Wireshark fills its tables after it has loaded the plugins.
  function proto.init() DissectorTable.get("ip.proto"):add(number, proto) end
end

function transport.watch_tcp()
  stand_before("tcp", TCP, pass_segment)
end

function transport.watch_udp()
  stand_before("udp", UDP, pass_datagram)
end

return transport
