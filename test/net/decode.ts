import { ipEndpoint } from "../../src/net/address.js";
import { PacketDecoder } from "../../src/net/decoder.js";
import type { Packet } from "../../src/net/packet.js";
import { pcapngFile, readFrames, type TestFrame } from "../support/files.js";

export interface Decoded extends Partial<Packet> {
  /** "tcp", "udp", "ipx", "arp", or the name given to `other`. */
  what: string;
  payload?: Uint8Array;
  source?: string;
  destination?: string;
}

/** The handler's calls for these frames. */
export function decode(frames: TestFrame[], linkType = 1): Decoded[] {
  const calls: Decoded[] = [];
  const record = (what: string) => (packet: Packet) => {
    const { bytes, addressSize } = packet;
    const endpoint = (at: number, port: number) =>
      addressSize ? ipEndpoint(bytes, at, addressSize, port).text : undefined;
    calls.push({
      ...packet,
      what,
      payload: bytes.slice(packet.start, packet.end),
      source: endpoint(packet.sourceAt, packet.sourcePort),
      destination: endpoint(packet.destinationAt, packet.destinationPort),
    });
  };
  const decoder = new PacketDecoder({
    tcp: record("tcp"),
    udp: record("udp"),
    ipx: record("ipx"),
    arp: (arp) => calls.push({ ...arp, what: "arp" }),
    other: (what) => calls.push({ what }),
  });
  for (const frame of readFrames(pcapngFile(frames, { linkType })).frames) {
    // Memory of its own, so that reading past the frame throws.
    const bytes = frame.bytes.slice(frame.start, frame.start + frame.capturedLength);
    decoder.decode({ ...frame, bytes, view: new DataView(bytes.buffer), start: 0 });
  }
  return calls;
}
