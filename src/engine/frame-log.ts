import type { Frame, Moment, Timestamp } from "../capture/frame.js";
import { type Endpoint, formatMac, ipEndpoint } from "../net/address.js";
import { PacketDecoder } from "../net/decoder.js";
import { ethernetHeaderAt } from "../net/link.js";
import type { Packet } from "../net/packet.js";
import { wireLengthOf } from "../net/payload.js";
import { StreamNumbers } from "./stream-numbers.js";

const MAX_UNTIMED_FRAMES = 8192;
const MAC_SIZE = 6;

/** What a log can keep. "headers" is the lengths, ports and flags, which are kept whenever anything is. */
export type FrameDetail = "headers" | "deltas" | "link" | "ends" | "bytes" | "payload" | "tcp streams" | "udp streams";

/** What a frame's own headers say. A detail that nobody asked for stays undefined. */
export class FrameFacts {
  transport: "tcp" | "udp" | undefined = undefined;
  sourcePort = 0;
  destinationPort = 0;
  /** Of the TCP or UDP payload, on the wire. */
  payloadLength = 0;
  tcpFlags = 0;
  stream: number | undefined = undefined;
  macs: { readonly src: string; readonly dst: string } | undefined = undefined;
  ends: { readonly src: Endpoint; readonly dst: Endpoint } | undefined = undefined;
  bytes: Uint8Array | undefined = undefined;
  payload: Uint8Array | undefined = undefined;

  constructor(
    readonly wireLength: number,
    readonly capturedLength: number,
    /** A copy, since the original would keep the previous frame's facts alive, and so every earlier frame's. */
    readonly previousTime: Pick<Timestamp, "seconds" | "nanos"> | null,
  ) {}
}

const FACTS = Symbol("frame facts");
type TimeWithFacts = Timestamp & { [FACTS]?: FrameFacts };

const ignore = (): void => undefined;
// Not `slice`, which gives a view if the bytes are a Buffer.
const copy = (bytes: Uint8Array, start: number, end: number): Uint8Array => new Uint8Array(bytes.subarray(start, end));

/**
 * Remembers facts about frames for filters, which may see a message long after its frame: reassembly holds data back.
 * Every event has its frame's own Timestamp object, so the facts are hung on that, and last just as long as needed.
 * A WeakMap would do the same, but its entries outlive quick collections, which costs 40 MB on a large capture.
 */
export class FrameLog {
  private readonly untimed = new Map<number, FrameFacts>();
  private readonly details = new Set<FrameDetail>();
  private readonly streams: { tcp?: StreamNumbers; udp?: StreamNumbers } = {};
  private readonly packets = new PacketDecoder({
    tcp: (packet) => this.transport(packet, "tcp"),
    udp: (packet) => this.transport(packet, "udp"),
    ipx: ignore,
    arp: ignore,
    other: ignore,
  });
  /** Of the latest frame. */
  private facts: FrameFacts | undefined = undefined;
  private previousTime: FrameFacts["previousTime"] = null;

  /** Nobody has asked for anything, so it need not be given the frames. */
  get isUnused(): boolean {
    return this.details.size === 0;
  }

  /** Asks for a detail of every frame. Returns false if it is too late, because frames have passed without it. */
  keep(detail: FrameDetail): boolean {
    if (this.facts) return detail === "headers" || this.details.has(detail);
    this.details.add(detail);
    if (detail === "tcp streams") this.streams.tcp ??= new StreamNumbers();
    if (detail === "udp streams") this.streams.udp ??= new StreamNumbers();
    return true;
  }

  factsAt({ frame, time }: Moment): FrameFacts | undefined {
    return time ? (time as TimeWithFacts)[FACTS] : this.untimed.get(frame);
  }

  add(frame: Frame): void {
    const { details, packets } = this;
    const { time, bytes, start, capturedLength } = frame;
    const facts = new FrameFacts(frame.wireLength, capturedLength, this.previousTime);
    this.facts = facts;
    if (time) {
      (time as TimeWithFacts)[FACTS] = facts;
      this.previousTime = { seconds: time.seconds, nanos: time.nanos };
    } else {
      this.untimed.set(frame.frame, facts).delete(frame.frame - MAX_UNTIMED_FRAMES);
    }
    if (details.has("bytes")) facts.bytes = copy(bytes, start, start + capturedLength);
    const ethernetAt = details.has("link") ? ethernetHeaderAt(frame) : undefined;
    if (ethernetAt !== undefined)
      facts.macs = { dst: formatMac(bytes, ethernetAt), src: formatMac(bytes, ethernetAt + MAC_SIZE) };
    const { packet } = packets;
    packet.addressSize = 0;
    packets.decode(frame);
    if (packet.addressSize === 0 || !details.has("ends")) return;
    facts.ends = {
      src: ipEndpoint(packet.bytes, packet.sourceAt, packet.addressSize, facts.sourcePort),
      dst: ipEndpoint(packet.bytes, packet.destinationAt, packet.addressSize, facts.destinationPort),
    };
  }

  private transport(packet: Packet, transport: "tcp" | "udp"): void {
    const facts = this.facts as FrameFacts;
    facts.transport = transport;
    facts.sourcePort = packet.sourcePort;
    facts.destinationPort = packet.destinationPort;
    facts.payloadLength = wireLengthOf(packet);
    facts.tcpFlags = packet.flags;
    facts.stream = this.streams[transport]?.[transport](packet);
    if (this.details.has("payload") && packet.end > packet.start)
      facts.payload = copy(packet.bytes, packet.start, packet.end);
  }
}
