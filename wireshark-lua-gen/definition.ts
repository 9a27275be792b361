// A protocol as the table that the runtime works from. Whatever reads bytes in it is a printed function.
import { transferName } from "../src/analysis/filter/wireshark-names.js";
import { modulusOf } from "../src/engine/layers/plan.js";
import { MAX_TRANSFER_SIZE } from "../src/engine/transfers/tracker.js";
import { codecOf, DISTINCTIVE, framingRules, MAX_MESSAGE_SIZE, weightOf } from "../src/schema/codec.js";
import { fieldAt, type Protocol, type TransferType } from "../src/schema/model.js";
import { swappedProtocol } from "../src/schema/resolve.js";
import { printable } from "../src/schema/text.js";
import type { AddressingSchema } from "../src/schema/types.js";
import { keyOf } from "./expressions.js";
import { FieldTable } from "./fields.js";
import { allHold, anyHolds, probeCode, readerOf } from "./functions.js";
import { Code, type LuaTable, type LuaValue, toLua } from "./lua-value.js";
import { messageTable } from "./messages.js";
import { isStock, wiresharkNames } from "./names.js";
import { indented } from "./steps.js";
import { charsetCode } from "./text.js";

function transferTable({ schema, chunk, variant }: TransferType): LuaTable {
  const { name, total, content, acknowledgement } = schema;
  const key = (path: string): number => keyOf(fieldAt(chunk.fields, path));
  return {
    name,
    field_name: transferName(name),
    is_numbered: variant !== undefined,
    unit: schema.offsetUnit ?? 1,
    size: typeof total === "number" && total,
    max_size: MAX_TRANSFER_SIZE,
    charset: content?.format === "ini" && new Code(charsetCode(content.encoding)),
    acknowledgement: acknowledgement && {
      name: acknowledgement.name,
      match: new Map(Object.entries(acknowledgement.match).map(([path, value]) => [key(path), value])),
    },
  };
}

function addressingTable(protocol: Protocol, { source, destination, node, socket }: AddressingSchema): LuaTable {
  const end = (path: string): LuaTable => {
    const [{ offset, width }, { place }] = [node, socket].map((name) => fieldAt(protocol.header, `${path}.${name}`));
    return {
      node: offset,
      node_size: width,
      socket: place && probeCode(protocol, { size: 0, steps: [], result: place }),
    };
  };
  const sockets = protocol.messages.flatMap(({ defaults }) => (defaults[`${destination}.${socket}`] as number) ?? []);
  return { source: end(source), destination: end(destination), sockets: [...new Set(sockets)] };
}

function sequenceTable(protocol: Protocol): LuaValue {
  const { sequence } = protocol.schema;
  return sequence && { wrap: modulusOf(protocol), first: sequence.first ?? 0, window: sequence.window };
}

/** The names that Wireshark's users have set since the first release: `tcp_ports`, or a carrier's `ipx_sockets`. */
function preferencesOf({ schema }: Protocol, protocols: readonly Protocol[]): LuaTable {
  const entries = Object.keys(schema.on).flatMap((table) => {
    const isPort = table === "tcp" || table === "udp";
    const noun = isPort ? "port" : protocols.find(({ name }) => name === table)?.schema.addressing?.socket;
    return noun ? [[table, { name: `${table}_${noun.toLowerCase()}s`, label: `${table.toUpperCase()} ${noun}s` }]] : [];
  });
  return Object.fromEntries(entries);
}

function streamRules(protocol: Protocol): LuaTable {
  const swapped = swappedProtocol(protocol);
  const distinctive = swapped.messages.filter((type) => weightOf(type) >= DISTINCTIVE);
  const choices = distinctive.map((type) => [...framingRules(swapped), ...type.conditions]);
  const canBeSwapped = protocol.framing.kind === "length" && choices.length > 0;
  return {
    probe_size: Math.max(1, codecOf(protocol).probeSize),
    max_size: MAX_MESSAGE_SIZE,
    distinctive: DISTINCTIVE,
    is_swapped: canBeSwapped && anyHolds(swapped, choices),
  };
}

/** What a protocol and its items both have. */
function envelopeTable(envelope: Protocol, carrierPaths: ReadonlySet<string>): LuaTable {
  const { headerSize, framing, trailer, typical } = envelope;
  return {
    header_size: headerSize,
    least_size: Math.max(1, headerSize),
    length: framing.kind === "length" && probeCode(envelope, framing.length),
    terminator: framing.kind === "terminator" && framing.terminator,
    is_layout: framing.kind === "layout",
    has_tail: trailer.size > 0 || framing.kind === "terminator",
    trailer_size: trailer.size,
    read_trailer: trailer.size > 0 && readerOf(trailer.steps, { wanted: trailer.fields }),
    is_valid: allHold(envelope, envelope.where, headerSize),
    is_typical: typical.length > 0 && allHold(envelope, typical),
    messages: envelope.messages.map((type) => messageTable(type, carrierPaths)),
  };
}

/** A Lua expression for the protocol's table. `protocols` are all those of the plugin. */
export function definitionOf(protocol: Protocol, protocols: readonly Protocol[]): Code {
  const { schema, items, signatures, types } = protocol;
  const { addressing, connection, sequence } = schema;
  const carrierPaths = new Set(protocols.flatMap((each) => (each.types.length > 0 ? each.carrierPaths : [])));
  const { preferred, alternate } = wiresharkNames(protocol);
  const table: LuaTable = {
    name: protocol.name,
    wireshark_name: preferred,
    alternate_name: alternate,
    title: printable(schema.title ?? protocol.name),
    on: { ...schema.on },
    preferences: preferencesOf(protocol, protocols),
    detect: schema.detect,
    is_sought: schema.detect === true && (signatures.length > 0 || connection !== undefined),
    has_signature:
      signatures.length > 0 &&
      anyHolds(
        protocol,
        signatures.map((signature) => [signature]),
      ),
    has_one_way_messages: types.some(({ sender }) => sender !== undefined),
    is_stock: isStock(protocol),
    is_plain: !addressing && !connection && !sequence && !types.some(({ payload }) => payload),
    has_connections: connection !== undefined,
    addressing: addressing && addressingTable(protocol, addressing),
    sequence: sequenceTable(protocol),
    ...(schema.on.tcp && streamRules(protocol)),
    fields: new Code("F"),
    ...envelopeTable(protocol, carrierPaths),
    items: items && envelopeTable(items, carrierPaths),
    transfers: protocol.transfers.map(transferTable),
  };
  const body = `local F = ${toLua(new FieldTable(protocol).entries)}\nreturn ${toLua(table)}`;
  return new Code(["(function()", ...indented(body.split("\n")), "end)()"].join("\n"));
}
