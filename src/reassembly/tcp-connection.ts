import { type Moment, momentOf, type Timestamp } from "../capture/frame.js";
import { type Endpoint, ipEndpoint } from "../net/address.js";
import { ACK, FIN, type Packet, RST, SYN } from "../net/packet.js";
import { NEAR, type StreamContext, TcpStream } from "./tcp-stream.js";

/** A SYN after this many seconds of silence is no copy of the one that opened the connection. */
const RESTART_SECONDS = 1;

/**
 * `opened` and `refused` are the answers to a SYN, and `unanswered` is the lack of one. `joined` is a connection that
 * was open before the capture began.
 */
export type TcpState = "opened" | "joined" | "refused" | "unanswered" | "closed" | "reset";

export interface TcpListener {
  /** `side` is the end that opened, tried, closed or reset the connection. */
  state(state: TcpState, side: number, moment: Moment): void;
  /** When the table is full, other connections are dropped first. */
  readonly isWanted: boolean;
}

export class TcpConnection {
  /** Both are indexed by FlowKey's side. */
  readonly ends: readonly Endpoint[];
  readonly streams: readonly TcpStream[];
  /** The side that connected, if the handshake shows it. */
  readonly client: number | undefined;
  readonly first: Moment;
  listener: TcpListener | undefined = undefined;
  /** The connection that had these addresses before. */
  previous: TcpConnection | undefined = undefined;
  lastFrame = 0;
  private lastTime: Timestamp | null = null;
  private phase: "new" | "connecting" | "open" | "closed" = "new";
  private attempt: Moment | undefined = undefined;

  constructor(packet: Packet, side: number, context: StreamContext) {
    const source = ipEndpoint(packet.bytes, packet.sourceAt, packet.addressSize, packet.sourcePort);
    const destination = ipEndpoint(packet.bytes, packet.destinationAt, packet.addressSize, packet.destinationPort);
    this.ends = side ? [destination, source] : [source, destination];
    this.streams = [
      new TcpStream(context, (moment) => this.close("closed", 0, moment)),
      new TcpStream(context, (moment) => this.close("closed", 1, moment)),
    ];
    this.client = packet.flags & SYN ? (packet.flags & ACK ? 1 - side : side) : undefined;
    this.first = momentOf(packet.frame);
  }

  get isClosed(): boolean {
    return this.phase === "closed";
  }

  get isConnecting(): boolean {
    return this.phase === "connecting";
  }

  /** Whether a segment is the very next of a connection that is still open. */
  expects(side: number, { sequence, flags }: Packet): boolean {
    const stream = this.streams[side];
    return stream.nextSequence === sequence && this.phase === "open" && !stream.isEnded && !(flags & SYN);
  }

  segment(side: number, packet: Packet): void {
    const { flags, frame } = packet;
    this.lastFrame = frame.frame;
    if (this.phase !== "closed") this.lastTime = frame.time;
    if (this.phase !== "open") this.handshake(side, packet);
    if (flags & ACK) this.streams[1 - side].acknowledge(packet.acknowledgement, frame);
    this.streams[side].segment(packet);
    if (flags & RST) this.reset(side, momentOf(frame));
  }

  /** Whether a SYN is this connection's own, perhaps repeated or out of order, rather than the start of another. */
  ownsSyn(side: number, packet: Packet): boolean {
    const [stream, peer] = [this.streams[side], this.streams[1 - side]];
    const isAnswer = (packet.flags & ACK) !== 0;
    if (isAnswer ? this.hasRewound(side, packet) : this.isOverBy(packet.frame.time)) return false;
    if (stream.initialSequence !== undefined) return stream.initialSequence === packet.sequence;
    if (isAnswer && peer.initialSequence !== undefined && !stream.isSeen) {
      return this.phase === "connecting" || peer.distanceTo(packet.acknowledgement) === 0;
    }
    const sent = stream.isSeen ? (stream.nextSequence + stream.lowest - stream.next) | 0 : stream.acknowledged;
    if (sent === undefined) return !this.isClosed;
    const lead = (sent - packet.sequence) | 0;
    return lead >= 0 && lead < NEAR;
  }

  /** Whether a segment begins a later connection with like numbers, whose SYNs the capture missed. */
  isRestartedBy(side: number, packet: Packet): boolean {
    const stream = this.streams[side];
    if (stream.initialSequence === undefined || packet.flags & RST) return false;
    const offset = stream.offsetOf(packet.sequence);
    if (offset === stream.lowest) return this.hasRewound(side, packet);
    // One before the first byte is the place of a keep-alive.
    return offset < stream.lowest - 1 && this.wasSilentUntil(packet.frame.time);
  }

  /** How far a segment lies outside what this connection has sent; 0 if there is nothing to judge by. */
  distanceTo(side: number, packet: Packet): number {
    const [stream, peer] = [this.streams[side], this.streams[1 - side]];
    const isBareReset = packet.flags & RST && packet.end === packet.start;
    if (stream.isSeen && !(isBareReset && packet.flags & ACK)) return stream.distanceTo(packet.sequence);
    return this.previous && peer.isSeen && packet.flags & ACK ? peer.distanceTo(packet.acknowledgement) : 0;
  }

  finish(): void {
    const last = { frame: this.lastFrame, time: this.lastTime };
    if (this.phase === "connecting") this.close("unanswered", this.client ?? 0, this.attempt ?? last);
    for (const stream of this.streams) stream.finish(last);
    this.phase = "closed";
  }

  /** An end takes back an acknowledgement only if it starts afresh, as an emulator does with the same numbers. */
  private hasRewound(side: number, { flags, acknowledgement, frame }: Packet): boolean {
    const { acknowledged = acknowledgement } = this.streams[1 - side];
    return (flags & ACK) !== 0 && ((acknowledgement - acknowledged) | 0) < 0 && this.wasSilentUntil(frame.time);
  }

  private wasSilentUntil(time: Timestamp | null): boolean {
    return time !== null && this.lastTime !== null && time.since(this.lastTime) > RESTART_SECONDS;
  }

  private isOverBy(time: Timestamp | null): boolean {
    if (time === null || this.lastTime === null) return this.isClosed;
    const hasData = this.streams.some((stream) => stream.reach > stream.lowest);
    return this.isClosed ? time.since(this.lastTime) > 0 : hasData && this.wasSilentUntil(time);
  }

  private handshake(side: number, { flags, frame }: Packet): void {
    if (this.phase === "closed" || (flags & RST && this.phase === "connecting")) return;
    if ((flags & (SYN | ACK | FIN)) === SYN) {
      this.phase = "connecting";
      this.attempt ??= momentOf(frame);
    } else {
      this.phase = "open";
      this.listener?.state(this.client === undefined ? "joined" : "opened", this.client ?? side, frame);
    }
  }

  private reset(side: number, moment: Moment): void {
    const isRefusal = this.phase === "connecting" && side !== this.client;
    this.close(isRefusal ? "refused" : "reset", isRefusal ? 1 - side : side, moment);
    for (const stream of this.streams) {
      if (isRefusal) stream.finish(moment);
      else stream.reset(moment);
    }
  }

  private close(state: TcpState, side: number, moment: Moment): void {
    if (this.phase === "closed") return;
    this.phase = "closed";
    this.listener?.state(state, side, moment);
  }
}
