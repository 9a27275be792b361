-- Gives a protocol's definition its Proto, its fields and its expert infos.
local read = require("bytes")
local registry = {}

local function make_field(abbreviation, field)
  local kind, label = field.shown_as, field.name:match("[^.]*$")
  if field.is_inferred then label = label .. " (inferred)" end
  if field.is_integer then
    return ProtoField[kind](abbreviation, label, field.hex and base.HEX or base.DEC, field.names, field.mask, field.doc)
  elseif kind == "bool" then
    return ProtoField.bool(abbreviation, label, 8 * field.width, nil, field.mask, field.doc)
  end
  return ProtoField.new(label, abbreviation, kind == "ipv4" and ftypes.IPv4 or ftypes[kind:upper()], nil, nil, nil, field.doc)
end

local function prepare_fields(protocol, fields, is_in_array, by_name)
  for _, field in ipairs(fields) do
    local key = field.name .. "#" .. (field.variant or 0)
    field.is_integer = field.shown_as:match("int%d+$") ~= nil and field.width <= 4
    field.read = field.type ~= "mac" and read[field.type .. (field.little and "le" or "")]
    field.is_repeated = is_in_array or (field.count ~= nil and field.type ~= "struct")
    protocol.shown[key] = protocol.shown[key] or make_field(protocol.prefix .. "." .. field.name, field)
    field.shown = protocol.shown[key]
    by_name[field.name] = field
    prepare_fields(protocol, field.fields or field.parts or {}, is_in_array or field.count ~= nil, by_name)
  end
end

-- The fields that the columns and the state need, if they are all integers that can be read without the others.
local function essentials_of(protocol, message)
  local list = {}
  for _, kind in ipairs(protocol.transfers) do
    if kind.message == message.name then return nil end
  end
  for _, part in ipairs(message.summary) do
    if type(part) == "table" then
      if not (part.offset and part.is_integer and not part.mask) then return nil end
      table.insert(list, part)
    end
  end
  return message.size and list
end

local function prepare_messages(protocol, definition)
  for _, message in ipairs(definition.messages) do
    message.by_name = {}
    message.fields = { table.unpack(definition.header) }
    for _, field in ipairs(message.body or {}) do table.insert(message.fields, field) end
    prepare_fields(protocol, message.fields, false, message.by_name)
    for n, part in ipairs(message.summary) do
      if type(part) == "table" then
        local field = message.by_name[part[1]]
        field.is_listed = field.is_repeated
        message.summary[n] = field
      end
    end
    message.essentials = essentials_of(protocol, message)
  end
end

-- Adds a field that is not in the schema.
function registry.field(protocol, name, constructor, ...)
  protocol.shown[name] = ProtoField[constructor](protocol.prefix .. "." .. name, ...)
end

function registry.expert(protocol, name, label, group, severity)
  local abbreviation = protocol.prefix .. ".expert." .. name
  protocol.experts[name] = ProtoExpert.new(abbreviation, label, expert.group[group], expert.severity[severity])
end

function registry.create(protocol)
  local title = protocol.title .. " (podwire)"
  -- Wireshark has an IPX of its own, and may have a namesake of a user's protocol.
  local is_free, proto = pcall(Proto, protocol.name .. (protocol.addressing and "tunnel" or ""), title)
  protocol.prefix = is_free and protocol.name or "podwire_" .. protocol.name
  protocol.proto = is_free and proto or Proto(protocol.prefix, protocol.prefix .. ": " .. title)
  protocol.column = protocol.name:upper()
  protocol.shown, protocol.experts = {}, {}
  prepare_messages(protocol, protocol)
  if protocol.record then prepare_messages(protocol, protocol.record) end
  registry.field(protocol, "message", "string", "Message")
  registry.field(protocol, "inferred", "string", "Inferred to be")
  registry.field(protocol, "unclaimed", "bytes", "Bytes in no field")
  registry.expert(protocol, "malformed", "Malformed message", "MALFORMED", "ERROR")
  registry.expert(protocol, "sliced", "The capture holds only part of this message", "UNDECODED", "WARN")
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
