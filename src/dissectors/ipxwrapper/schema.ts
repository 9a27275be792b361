import type { ProtocolSchema } from "../../schema/types.js";
import { ADDRESS, ADDRESSING, PACKET } from "../ipx/schema.js";

const HEADER_SIZE = 27;

export const ipxwrapper = {
  name: "ipxwrapper",
  title: "IPXWrapper",
  doc: "IPXWrapper's own encapsulation: one IPX packet to a UDP datagram. Only broadcasts use its port, so it is found by content.",
  endian: "big",
  on: { udp: [54792] },
  detect: true,
  signatures: [
    [
      `size + ${HEADER_SIZE} == packetSize && size > 0`,
      "(destination.network == source.network || destination.network == 0)",
      // A sender's node is a network adapter's address, which has no group bit and is not mostly zeros.
      "u8(17) & 1 == 0 && u32(19) > 0xff && u32(7) > 0xff",
      "destination.socket != 0 && source.socket != 0 && (packetType <= 5 || packetType == 17 || packetType == 20)",
    ].join(" && "),
  ],
  replaceable: true,
  types: { address: ADDRESS },
  header: [
    { name: "packetType", type: "u8" },
    { name: "destination", type: "address" },
    { name: "source", type: "address" },
    { name: "size", type: "u16", doc: "Of the payload." },
  ],
  length: { field: "size", add: HEADER_SIZE },
  typical: ["source.node != 0"],
  addressing: ADDRESSING,
  messages: [
    {
      name: "Control",
      doc: "IPXWrapper's own traffic. Type 1 searches for an SPX listener.",
      match: { "source.socket": 0 },
      fields: [{ name: "body", type: "bytes", size: "rest" }],
      summary: "type={packetType} body={body}",
    },
  ],
  unknown: {
    ...PACKET,
    identity: ["destination.socket", "size"],
    summary: "socket={destination.socket} size={size} payload={payload}",
    payload: { ...PACKET.payload, table: "ipx" },
  },
} as const satisfies ProtocolSchema;
