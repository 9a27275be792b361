import type { FieldSchema, ProtocolSchema } from "../../schema/types.js";

const CHANNEL: FieldSchema = { name: "channel", type: "u8" };
const SEQUENCE: FieldSchema = { name: "sequence", type: "u16", volatile: true, doc: "Counts a channel's messages." };
const SENDER_ID: FieldSchema = { name: "senderID", type: "u32", hex: true, volatile: true };
const VERSION: FieldSchema = { name: "version", type: "u8" };
const TOKEN: FieldSchema = { name: "token", type: "u32", hex: true, volatile: true };
const REASON: FieldSchema = { name: "reason", type: "u16" };

export const netchanUdp = {
  name: "netchan_udp",
  title: "netchan over UDP",
  doc: "The original netchan library, version 0.9.1. A packet is a header and a run of frames, which are shown as items.",
  endian: "big",
  on: { udp: [] },
  detect: true,
  signatures: [
    // An Init, which repeats the header's ID.
    "flags == 1 && u8(5) == 1 && u32(6) == connectionID && connectionID != 0 && u8(10) == 1",
    // A Data frame that fills the packet.
    "flags == 2 && u8(7) == 9 && u16(11) + 15 == packetSize && u16(11) > 0 && u8(13) < u8(14) && u8(14) <= 32",
  ],
  replaceable: true,
  quitsSilently: true,
  header: [
    {
      name: "flags",
      type: "u8",
      hex: true,
      bits: [{ name: "isShort", mask: 1, doc: "From a client until it is accepted." }],
    },
    {
      name: "connectionID",
      type: "u32",
      hex: true,
      volatile: true,
      doc: "The sender's if short, else the receiver's.",
    },
    { name: "packetNumber", type: "u16", when: "!isShort", volatile: true },
  ],
  typical: ["flags == 1 || flags == 2"],
  messages: [
    {
      name: "Packet",
      usual: { flags: 2 },
      fields: [{ name: "frames", type: "bytes", size: "rest" }],
      payload: { field: "frames", as: "items" },
      summary: "without frames",
    },
  ],
  items: {
    header: [
      { name: "connectionID", value: "carrier.connectionID & 0xffffffff", hex: true, volatile: true },
      { name: "packetNumber", value: "carrier.packetNumber & 0xffff", when: "!carrier.isShort", volatile: true },
      { name: "type", type: "u8" },
    ],
    messages: [
      { name: "Padding", match: { type: 0 }, routine: [] },
      { name: "Init", match: { type: 1 }, usuallyFrom: "client", usual: { version: 1 }, fields: [SENDER_ID, VERSION] },
      {
        name: "Accept",
        match: { type: 2 },
        usuallyFrom: "server",
        usual: { version: 1 },
        fields: [SENDER_ID, VERSION, { name: "idleTimeout", type: "u32", doc: "In milliseconds." }],
      },
      {
        name: "Redirect",
        match: { type: 3 },
        usual: { family: 4 },
        fields: [
          { name: "newID", type: "u32", hex: true, volatile: true },
          { name: "family", type: "u8" },
          {
            switch: "family",
            cases: { 4: [{ name: "address", type: "ipv4" }], 6: [{ name: "address6", type: "bytes", size: 16 }] },
          },
          { name: "port", type: "u16" },
        ],
      },
      { name: "Disconnect", match: { type: 4 }, fields: [REASON] },
      { name: "Ping", match: { type: 5 }, fields: [TOKEN], response: "Pong", routine: [] },
      { name: "Pong", match: { type: 6 }, fields: [TOKEN], routine: [] },
      {
        name: "Open",
        doc: "A client opens even channels, and a server odd ones.",
        match: { type: 7 },
        fields: [
          CHANNEL,
          { name: "kind", type: "u8", enum: { 0: "reliable", 1: "unreliable", 2: "stream" } },
          { name: "direction", type: "u8", enum: { 0: "sends", 1: "receives" }, doc: "What the opener does." },
          { name: "name", type: "text", size: { prefix: "u8" }, encoding: "utf8" },
        ],
        remember: { "isReliable[channel]": 'kind != "unreliable"' },
      },
      { name: "Close", match: { type: 8 }, fields: [CHANNEL, REASON] },
      {
        name: "Data",
        doc: "A game's schema binds to its channels with `on: { netchan_udp: [...] }`.",
        match: { type: 9 },
        usual: { fragments: 1 },
        fields: [
          CHANNEL,
          SEQUENCE,
          { name: "length", type: "u16" },
          { name: "fragment", type: "u8" },
          { name: "fragments", type: "u8" },
          { name: "data", type: "bytes", size: "length" },
        ],
        summary: "channel={channel} sequence={sequence} fragment={fragment} of {fragments} length={length} data={data}",
        payload: { field: "data", keys: ["channel"] },
        fragments: { name: "JoinedData", id: ["channel", "sequence"], index: "fragment", count: "fragments" },
      },
      {
        name: "Ack",
        doc: "Covers all up to its sequence. It also says 0 while nothing has been delivered.",
        match: { type: 10 },
        fields: [CHANNEL, SEQUENCE],
        routine: [],
        // For a capture that lacks the channel's Open.
        remember: { "isReliable[channel]": 1 },
      },
      {
        name: "Window",
        match: { type: 11 },
        fields: [CHANNEL, { name: "freeBytes", type: "u32", volatile: true }],
        routine: [],
      },
    ],
    unknown: { identity: ["type"], malformed: true },
  },
  connection: { request: "Init", accept: "Accept", close: ["Disconnect"], senderId: "senderID" },
  sequence: {
    messages: ["Data"],
    number: "sequence",
    when: "remembered.isReliable[channel]",
    per: "channel",
    maxSize: 2048,
    ack: { message: "Ack", next: "sequence + 1", when: "sequence != 0" },
  },
} as const satisfies ProtocolSchema;
