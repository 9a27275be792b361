-- Stands between IP and Wireshark's own TCP and UDP, and passes everything on. Only here can Lua see sequence numbers
-- and checksums in the first pass.
local internet_checksum = require("internet_checksum")
local segment_log = require("segment_log")
local state = require("state")
local transport = {}

local byte = string.byte
local TCP, UDP, UDP_CHECKSUM_OFFSET = 6, 17, 6
local PORT_TYPE_TCP = 2 * 65536
local TCP_HEADER_SIZE, SYN, RST, ACK = 20, 2, 4, 16
local WITHHELD = "Wireshark withheld these bytes from the plugin, so a file that they are part of is not saved. %s"

-- What the first pass is in the middle of.
local segment, segment_size, is_logged, datagram
local is_new, is_late, was_handed_over

-- What will save a file that the plugin could not.
function transport.remedy(is_out_of_order)
  local is_off = is_out_of_order and not get_preference("tcp.reassemble_out_of_order")
  return is_off and "Turn on tcp.reassemble_out_of_order, or use podwire extract" or "Use podwire extract"
end

local function acknowledge(flow, a, b, c, d)
  local file = flow.unacknowledged
  file.from = math.max(file.from, segment_log.position_of(flow.log, ((a * 256 + b) * 256 + c) * 256 + d))
  if file.from >= file.to then flow.unacknowledged = nil end
end

local function log_segment(flow)
  local a, b, c, d, _, _, _, _, header, flags = byte(segment, 5, 14)
  if flags % 8 >= RST then return end
  if flags % 4 >= SYN then return state.restart(flow) end
  if flow.reverse.unacknowledged and flags % 32 >= ACK then acknowledge(flow.reverse, byte(segment, 9, 12)) end
  local size = segment_size - (header - header % 16) / 4
  if size <= 0 then return end
  local log, file = flow.log or segment_log.new(flow), flow.unacknowledged
  local from = segment_log.position_of(log, ((a * 256 + b) * 256 + c) * 256 + d)
  -- The checksum of a sliced segment says nothing.
  local kept = #segment == segment_size and segment or segment:sub(1, 16) .. "\0\0" .. segment:sub(19)
  flow.log = log
  is_new, is_late = segment_log.add(log, kept, from, math.floor(size), flow.is_waiting or flow.open_files > 0 or file or log.holes[1])
  is_new = is_new and size > 1
  if file and is_late and segment_log.contradicts(log, file.from, file.to) then
    flow.unacknowledged = nil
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
  if was_handed_over or not is_new or (flow.is_waiting and not is_late) then return false end
  return not (get_preference("tcp.reassemble_out_of_order") and (is_late or flow.log.holes[1]))
end

local function show_withheld(withheld, root)
  local protocol = withheld.protocol
  root:add_proto_expert_info(protocol.experts.withheld, WITHHELD:format(withheld.remedy))
end

local function pass_segment(stock, tvb, pinfo, root)
  local flow
  if not pinfo.visited and not pinfo.in_error_pkt and tvb:len() >= TCP_HEADER_SIZE then
    segment, segment_size = tvb:raw(), tvb:reported_len()
    local a, b, c, d = byte(segment, 1, 4)
    local from, to = a * 256 + b, c * 256 + d
    is_logged, is_new, is_late, was_handed_over = state.watched_ports[from * 65536 + to], false, false, false
    if is_logged then
      flow = state.flow_between(tostring(pinfo.src), PORT_TYPE_TCP + from, tostring(pinfo.dst), PORT_TYPE_TCP + to)
      log_segment(flow)
    end
  end
  state.segment_flow = flow
  -- It shows a malformed packet in the tree, and then raises.
  pcall(stock.call, stock, tvb, pinfo, root)
  segment, state.segment_flow = nil, nil
  local protocol = flow and flow.stream_protocol or flow and flow.reverse.stream_protocol
  if protocol and protocol.transfers[1] and is_withheld(flow) then
    state.withheld[pinfo.number] = { protocol = protocol, remedy = transport.remedy(is_late) }
  end
  local withheld = next(state.withheld) and state.withheld[pinfo.number]
  if withheld then show_withheld(withheld, root) end
  return true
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

function transport.register()
  stand_before("tcp", TCP, pass_segment)
  stand_before("udp", UDP, pass_datagram)
end

return transport
