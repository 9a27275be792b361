import type { FieldSchema, ProtocolSchema } from "../../schema/types.js";

export const ADDRESS: readonly FieldSchema[] = [
  { name: "network", type: "u32" },
  { name: "node", type: "mac", volatile: true },
  { name: "socket", type: "u16", hex: true },
];
export const ADDRESSING = {
  source: "source",
  destination: "destination",
  network: "network",
  node: "node",
  socket: "socket",
} as const;
/** A packet that is none of the carrier's own goes to the protocol of its socket. */
export const PACKET = {
  name: "Packet",
  field: "payload",
  payload: { keys: ["destination.socket", "source.socket"] },
} as const;
const TUNNEL_SOCKET = 2;
const BROADCAST = "0xffffffffffff";
/** The node that ipxbox pings idle clients from. */
const IPXBOX = "0x02ffffff0000";
/** ipxbox leaves the length 0. */
const IS_BARE = "length <= 30";
const ON_NETWORK_0 = "transportControl == 0 && destination.network == 0 && source.network <= 1";

export const ipx = {
  name: "ipx",
  title: "IPX and the DOSBox tunnel",
  doc: "IPX straight on Ethernet, or one packet to a UDP datagram through a DOSBox, DOSBox-X or ipxbox relay.",
  endian: "big",
  on: { udp: [213], ethertype: [0x8137] },
  detect: true,
  signatures: [
    "checksum == 0xffff && length == packetSize && length >= 30",
    // DOSBox-X appends a MAC address to its registration, and does not count it.
    `checksum == 0xffff && length == 30 && packetSize == 36 && destination.socket == ${TUNNEL_SOCKET}`,
    `checksum == 0 && length == packetSize && ${ON_NETWORK_0} && destination.socket != 0 && source.socket != 0`,
    `checksum == 0 && length == 0 && packetSize == 30 && ${ON_NETWORK_0} && (destination.socket == ${TUNNEL_SOCKET} || destination.node == ${IPXBOX})`,
  ],
  addressing: { ...ADDRESSING, toRelay: ["Registration", "RegistrationReply"] },
  types: { address: ADDRESS },
  header: [
    { name: "checksum", type: "u16", hex: true, doc: "0xffff: none." },
    { name: "length", type: "u16", doc: "With the header." },
    { name: "transportControl", type: "u8" },
    { name: "packetType", type: "u8", volatile: true, doc: "May be junk in a registration." },
    { name: "destination", type: "address" },
    { name: "source", type: "address" },
  ],
  length: { field: "length" },
  messages: [
    {
      name: "Registration",
      doc: "A client asks the relay for a node.",
      match: { "destination.socket": TUNNEL_SOCKET },
      where: [IS_BARE, "destination.node == 0"],
      usual: { checksum: 0xffff, "source.socket": TUNNEL_SOCKET },
      fields: [{ name: "mac", type: "mac", optional: true, volatile: true, doc: "Only from DOSBox-X." }],
      summary: "asks for a node",
      response: "RegistrationReply",
    },
    {
      name: "RegistrationReply",
      doc: "The destination node is the one assigned.",
      match: { "destination.socket": TUNNEL_SOCKET, "source.network": 1 },
      where: [IS_BARE],
      usual: { checksum: 0xffff, "source.socket": TUNNEL_SOCKET },
      summary: "node={destination.node}",
    },
    {
      name: "Ping",
      doc: "A broadcast from a client, or ipxbox's keep-alive.",
      match: { "destination.socket": TUNNEL_SOCKET },
      where: [IS_BARE, `destination.node == ${BROADCAST} || source.node == ${IPXBOX}`],
      usual: { checksum: 0xffff, "source.socket": TUNNEL_SOCKET },
      summary: "from {source.node}",
      routine: [],
    },
    {
      name: "PingReply",
      where: [IS_BARE, `destination.socket == ${TUNNEL_SOCKET} || destination.node == ${IPXBOX}`],
      usual: { checksum: 0xffff, "destination.socket": TUNNEL_SOCKET, "source.socket": TUNNEL_SOCKET },
      summary: "from {source.node}",
      routine: [],
    },
    {
      name: "Coalesced",
      doc: "IPXWrapper, in its DOSBox mode, can send a run of whole packets as one.",
      match: { packetType: 2, "destination.socket": 0, "source.socket": 0 },
      usual: { checksum: 0xffff },
      fields: [{ name: "packets", type: "bytes", size: "rest" }],
      payload: { field: "packets", as: "ipx" },
    },
  ],
  unknown: {
    ...PACKET,
    identity: ["destination.socket", "length"],
    summary: "socket={destination.socket} length={length} payload={payload}",
  },
} as const satisfies ProtocolSchema;
