import type { FieldSchema, ProtocolSchema } from "../../schema/types.js";

const SECRET_SIZE = 32;
const FRAME: FieldSchema = { name: "frame", type: "bytes", size: "rest" };

/** Nothing marks the two forms, so each is known by the Ethernet header at its place. */
function holdsFrameAt(at: number): string[] {
  const [type, size] = [`u16(${at + 12})`, `packetSize - ${at + 14}`];
  const forms = [
    `${type} == 0x0800 && u8(${at + 14}) >> 4 == 4`,
    `${type} == 0x0806 && u16(${at + 14}) == 1`,
    `${type} == 0x86dd && u8(${at + 14}) >> 4 == 6`,
    `${type} == 0x8137 && u16(${at + 16}) <= ${size}`,
    `${type} == 0x8100`,
    // An 802.3 length, perhaps before padding.
    `${type} >= 3 && (${type} == ${size} || ${type} < ${size} && ${size} == 46)`,
  ];
  return [`u8(${at + 6}) & 1 == 0`, forms.join(" || ")];
}

export const box86 = {
  name: "box86",
  title: "86Box switch",
  doc: "86Box's network switch: one Ethernet frame to a UDP datagram.",
  endian: "big",
  on: { udp: [8086] },
  detect: true,
  replaceable: true,
  messages: [
    { name: "Frame", where: holdsFrameAt(0), fields: [FRAME], payload: { field: "frame", as: "ethernet" } },
    {
      name: "FrameWithSecret",
      where: holdsFrameAt(SECRET_SIZE),
      fields: [{ name: "secret", type: "bytes", size: SECRET_SIZE, doc: "The SHA3-256 of a shared secret." }, FRAME],
      summary: "frame={frame}",
      payload: { field: "frame", as: "ethernet" },
    },
  ],
} as const satisfies ProtocolSchema;
