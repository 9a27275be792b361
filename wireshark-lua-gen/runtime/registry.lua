-- Gives a protocol's definition its Proto, its fields and its expert infos.
local registry = {}

local function make_field(abbreviation, field)
  local kind, label = field.type, field.is_inferred and field.label .. " (inferred)" or field.label
  if kind:find("int") then
    -- Wireshark shows no signed field in hex.
    return ProtoField[kind](abbreviation, label, field.hex_digits and kind:find("^u") and base.HEX or base.DEC, field.names, nil, field.doc)
  elseif kind == "bool" then
    return ProtoField.bool(abbreviation, label)
  end
  return ProtoField.new(label, abbreviation, kind == "ipv4" and ftypes.IPv4 or ftypes[kind:upper()], nil, nil, nil, field.doc)
end

-- Namesakes that look alike share a ProtoField.
local function add_schema_field(protocol, field)
  local name = field.name or field.path
  local key = name .. "#" .. (field.variant or 0)
  protocol.shown[key] = protocol.shown[key] or make_field(protocol.prefix .. "." .. name, field)
  field.shown = protocol.shown[key]
  for _, flag in ipairs(field.flags or {}) do add_schema_field(protocol, flag) end
end

-- Adds a field that is not in the schema.
function registry.field(protocol, name, constructor, ...)
  protocol.shown[name] = ProtoField[constructor](protocol.prefix .. "." .. name, ...)
end

function registry.expert(protocol, name, label, group, severity)
  local abbreviation = protocol.prefix .. ".expert." .. name
  protocol.experts[name] = ProtoExpert.new(abbreviation, label, expert.group[group], expert.severity[severity])
end

-- Which names Wireshark has taken depends on its version and its other plugins, so that is found out here.
local function create_proto(protocol)
  local name, title = protocol.wireshark_name, protocol.title .. " (podwire)"
  local has_dissector, dissector = pcall(Dissector.get, name or "")
  if name and not (has_dissector and dissector) then
    -- Wireshark also refuses a title that it has already.
    for _, each in ipairs({ title, name .. ": " .. title }) do
      local is_free, proto = pcall(Proto, name, each)
      if is_free then return proto, protocol.name end
    end
  end
  return Proto(protocol.alternate_name, protocol.alternate_name .. ": " .. title), protocol.alternate_name
end

function registry.create(protocol)
  protocol.proto, protocol.prefix = create_proto(protocol)
  protocol.column = protocol.name:upper()
  protocol.shown, protocol.experts = {}, {}
  for key, field in pairs(protocol.fields) do
    field.key = key
    if field.type then add_schema_field(protocol, field) end
  end
  registry.field(protocol, "message", "string", "Message")
  registry.field(protocol, "inferred", "string", "Inferred to be")
  registry.field(protocol, "unclaimed", "bytes", "Bytes in no field")
  registry.expert(protocol, "malformed", "Malformed message", "MALFORMED", "ERROR")
  registry.expert(protocol, "sliced", "The capture holds only part of this message", "UNDECODED", "WARN")
  if protocol.sequence then
    registry.field(protocol, "resend_of", "framenum", "Resend of", base.NONE, frametype.RETRANS_PREV)
    registry.field(protocol, "copy_of", "framenum", "Relayed copy of")
    registry.expert(protocol, "resend", "This reliable message was sent before", "SEQUENCE", "NOTE")
  end
end

-- Comes last, after every part has added its fields.
function registry.publish(protocol)
  local function sorted(items)
    local keys, list = {}, {}
    for key in pairs(items) do table.insert(keys, key) end
    table.sort(keys)
    for n, key in ipairs(keys) do list[n] = items[key] end
    return list
  end
  protocol.proto.fields = sorted(protocol.shown)
  protocol.proto.experts = sorted(protocol.experts)
end

return registry
