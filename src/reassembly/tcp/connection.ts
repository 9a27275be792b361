import { type Moment, momentOf, type Timestamp } from "../../capture/frame.js";
import { type Endpoint, ipEndpoint } from "../../net/address.js";
import { ACK, FIN, type Packet, RST, SYN } from "../../net/packet.js";
import type { StreamContext } from "./context.js";
import { secondsBetween } from "./receiver.js";
import { Replay } from "./replay.js";
import { LAG_JITTER, type Original } from "./segment-log.js";
import { NEAR, PLAIN_WINDOW, type StreamState, TcpStream } from "./stream.js";

/** A longer pause is no mere disorder of frames. */
const SILENCE_SECONDS = 1;
/** A SYN that is further than this from a connection's first segment in time is not that connection's. */
const MAX_HANDSHAKE_SECONDS = 5;

/**
 * `opened` and `refused` are the answers to a SYN, and `unanswered` is the lack of one. `joined` is a connection that
 * was open before the capture began. It is `stalled` while one end resends a segment in vain, and then `resumed`.
 */
export type TcpState = "opened" | "joined" | "refused" | "unanswered" | "reset" | StreamState;

export interface TcpListener {
  /** `side` is the end that opened, tried, closed or reset the connection, or that resends. */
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
  previous: TcpConnection | undefined;
  /** Segments that may turn out to be the start of the next connection. */
  replay: Replay | undefined = undefined;
  /** By the clock that never steps back. */
  readonly openedAt: number;
  /** It began like an earlier connection, down to the IP identification, so its other packets may look like copies too. */
  readonly isRerun: boolean;
  /** The seconds by which copies of its packets come late, if any do. */
  lag: number;
  lastFrame = 0;
  /** Of each side's last segment before any replay. */
  private readonly lastIpIds = [0, 0];
  private lastTime: Timestamp | null = null;
  private phase: "new" | "connecting" | "open" | "closed" = "new";
  private attempt: Moment | undefined = undefined;

  constructor(
    packet: Packet,
    side: number,
    private readonly context: StreamContext,
    /** The place of its first segment in the log. */
    readonly serial: number,
    previous: TcpConnection | undefined,
  ) {
    const source = ipEndpoint(packet.bytes, packet.sourceAt, packet.addressSize, packet.sourcePort);
    const destination = ipEndpoint(packet.bytes, packet.destinationAt, packet.addressSize, packet.destinationPort);
    this.ends = side ? [destination, source] : [source, destination];
    this.streams = [
      new TcpStream(context, (state, moment) => this.report(state, 0, moment)),
      new TcpStream(context, (state, moment) => this.report(state, 1, moment)),
    ];
    this.client = packet.flags & SYN ? (packet.flags & ACK ? 1 - side : side) : undefined;
    this.first = momentOf(packet.frame);
    this.openedAt = context.clock.seconds;
    this.previous = previous;
    this.lag = previous?.lag ?? 0;
    this.isRerun = previous !== undefined && context.log.wasSeenBefore(packet, serial);
  }

  get isClosed(): boolean {
    return this.phase === "closed";
  }

  get isConnecting(): boolean {
    return this.phase === "connecting";
  }

  /** Whether a segment is the very next of a connection that is still open. */
  expects(side: number, packet: Packet): boolean {
    const stream = this.streams[side];
    const isNext = stream.nextSequence === packet.sequence && !stream.isEnded && !(packet.flags & SYN);
    // A replay must see the segments that could be another connection's.
    const isWatched =
      this.replay !== undefined && (stream.next < stream.knownEnd || this.replay.isSuspicious || this.replay.differs);
    return isNext && this.phase === "open" && !isWatched && !this.goesBack(side, packet);
  }

  /** `isSpoilt`: it fails its checksum, which may be the work of offloading. */
  segment(side: number, packet: Packet, isSpoilt: boolean): void {
    const { flags, frame } = packet;
    const stream = this.streams[side];
    const peer = this.streams[1 - side];
    const { reach } = stream;
    this.lastFrame = frame.frame;
    if (!this.replay) this.lastIpIds[side] = packet.ipId;
    if (this.phase !== "closed") this.lastTime = frame.time;
    if (this.phase !== "open") this.handshake(side, packet);
    if (flags & SYN) peer.receiver.seeSyn(packet);
    // If the first acknowledgement were a damaged one, all true ones might seem to go back.
    const isUnsafe = isSpoilt && packet.end > packet.start && peer.receiver.acknowledged === undefined;
    if (flags & ACK && !isUnsafe) peer.acknowledge(packet);
    stream.segment(packet, isSpoilt);
    if (flags & RST && !this.isStrayReset(stream, packet)) this.reset(side, momentOf(frame));
    // A connection that carries on has not been restarted, so the replay came from a late tap.
    if (this.replay && stream.reach > reach && !this.goesBack(side, packet)) {
      this.lag = this.replay.lag ?? this.lag;
      this.dropReplay();
    }
  }

  /** Whether a SYN is this connection's own, perhaps repeated or out of order, rather than the start of another. */
  ownsSyn(side: number, packet: Packet): boolean {
    const [stream, peer] = [this.streams[side], this.streams[1 - side]];
    const isAnswer = (packet.flags & ACK) !== 0;
    if (stream.initialSequence !== undefined) {
      if (stream.initialSequence !== packet.sequence) return false;
      const mayBeResent = isAnswer ? !this.goesBack(side, packet) : !this.hasData;
      return (mayBeResent && !this.isClosed) || this.isCopy(packet);
    }
    if (isAnswer && peer.initialSequence !== undefined && !stream.isSeen)
      return this.isConnecting || peer.distanceTo(packet.acknowledgement) === 0;
    if (Math.abs(secondsBetween(this.first.time, packet.frame.time)) > MAX_HANDSHAKE_SECONDS) return false;
    if (!isAnswer && secondsBetween(this.first.time, packet.frame.time) > 0 && (this.hasData || this.isClosed))
      return false;
    const sent = stream.isSeen ? (stream.nextSequence + stream.lowest - stream.next) | 0 : stream.receiver.acknowledged;
    if (sent === undefined) return !this.isClosed;
    const lead = (sent - packet.sequence) | 0;
    return lead >= 0 && lead < NEAR;
  }

  /** A tap that is far behind would have shown itself while the connection lasted. */
  mayHaveCopyOf({ secondsAgo }: Original): boolean {
    return !this.isClosed || secondsAgo <= MAX_HANDSHAKE_SECONDS || Math.abs(secondsAgo - this.lag) <= LAG_JITTER;
  }

  /** Whether a segment lies within what this connection has sent, and agrees with it. */
  agreesWith(side: number, packet: Packet): boolean {
    const stream = this.streams[side];
    return this.distanceTo(side, packet) === 0 && !stream.differenceFrom(stream.spanOf(packet));
  }

  /** Whether a segment's sequence and acknowledgement numbers both lie within what was sent. */
  covers(side: number, packet: Packet): boolean {
    const [stream, peer] = [this.streams[side], this.streams[1 - side]];
    const next = stream.hasBegun ? stream.next : stream.reach;
    if (stream.isSeen && stream.offsetOf(packet.sequence) > next + (stream.fin ? 1 : 0)) return false;
    return !(peer.isSeen && packet.flags & ACK) || peer.distanceTo(packet.acknowledgement) === 0;
  }

  /** Whether a segment lies before this connection's SYN, so that it must belong to another. */
  startsAfter(side: number, packet: Packet): boolean {
    const stream = this.streams[side];
    // One before the first byte is the place of a keep-alive.
    const isBefore = stream.initialSequence !== undefined && stream.offsetOf(packet.sequence) < stream.lowest - 1;
    return isBefore && !(packet.flags & RST) && this.wasSilentUntil(packet.frame.time);
  }

  /** Adds a segment to the replay, if it belongs in one. Returns the replay once that proves to be a new connection. */
  watchForRestart(side: number, packet: Packet): Replay | undefined {
    const stream = this.streams[side];
    if (packet.flags & RST || !this.hasData) return undefined;
    const span = stream.spanOf(packet);
    const repeatsData = span.bytes.length > 1 && stream.overlaps(span);
    const difference = repeatsData ? stream.differenceFrom(span) : undefined;
    const differs = difference !== undefined;
    const goesBack = (packet.flags & SYN) !== 0 || this.goesBack(side, packet) || this.countsAfresh(side, packet);
    // Unacknowledged bytes that differ are an ordinary conflict.
    if (!this.replay && !goesBack && !(difference && difference[0] < stream.acknowledged)) return undefined;
    const { log, memory } = this.context;
    const original = log.originalOf(packet);
    if (original && packet.ipId !== 0 && this.isOfSecondTap(original, differs)) return undefined;
    // A sender that starts afresh may repeat even its IP identifications, so a copy that differs is new.
    const isNew = goesBack && (original ? differs : log.coversLagOf(packet));
    const fillsHole = stream.hasHoleFor(span);
    const isOverdue = fillsHole && stream.secondsOverdue(packet) > SILENCE_SECONDS + this.lag;
    const goesFurther = span.bytes.length > 1 && span.offset + span.bytes.length > stream.reach;
    // What was kept from before the start of a new session is no part of it.
    const followsMereConflict = goesBack && this.replay?.goesBack === false && this.wasSilentUntil(packet.frame.time);
    if ((packet.flags & (SYN | ACK)) === SYN || followsMereConflict) this.dropReplay();
    this.replay ??= new Replay(memory, this.wasSilentUntil(packet.frame.time), log.count);
    if (original) this.replay.lag = original.secondsAgo;
    this.replay.add(side, packet, { goesBack, isNew, repeatsData, differs, fillsHole, isOverdue, goesFurther });
    // It has the IP identification of a packet of an earlier connection, so it is no resend in this one.
    const isTwin = differs && packet.ipId !== 0 && original !== undefined && original.serial < this.serial;
    return this.replay.isRestart || isTwin ? this.replay : undefined;
  }

  dropReplay(): void {
    this.replay?.release();
    this.replay = undefined;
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
    if (this.isConnecting) this.report("unanswered", this.client ?? 0, this.attempt ?? last);
    for (const stream of this.inOrderOfFins()) stream.finish(last);
    this.phase = "closed";
    this.dropReplay();
  }

  private get hasData(): boolean {
    return this.streams[0].reach > this.streams[0].lowest || this.streams[1].reach > this.streams[1].lowest;
  }

  /** Whether a segment takes back an acknowledgement, which an end does only if it starts afresh. */
  private goesBack(side: number, { flags, acknowledgement }: Packet): boolean {
    const { acknowledged } = this.streams[1 - side].receiver;
    return (flags & ACK) !== 0 && acknowledged !== undefined && ((acknowledgement - acknowledged) | 0) < 0;
  }

  /** Whether a copy adds nothing to a replay: it has the lag of a known tap, or its original is in the replay. */
  private isOfSecondTap({ serial, secondsAgo, serialBefore }: Original, differs: boolean): boolean {
    const { lag, replay } = this;
    const isOfReplay = replay !== undefined && serial >= replay.serial;
    if (Math.abs(secondsAgo - lag) > LAG_JITTER) return isOfReplay && !differs;
    // A tap shows each packet once, so a copy of a copy is not its work.
    if (lag > LAG_JITTER) return serialBefore < this.serial || (isOfReplay && !differs);
    // With no lag at all, it may as well be from a snapshot that was restored together with its clock.
    return isOfReplay || !(differs || replay?.differs);
  }

  /** Whether a segment follows one that differed, in a run of IP identifications that has started again lower. */
  private countsAfresh(side: number, { ipId }: Packet): boolean {
    const last = this.replay?.differs ? this.replay.packets.findLast((each) => each.side === side) : undefined;
    return last?.packet.ipId === ipId - 1 && (ipId - this.lastIpIds[side]) << 16 < 0;
  }

  private isCopy(packet: Packet): boolean {
    // Without an IP identification, only its time tells a copy from the start of the next connection.
    const isLater = this.isClosed && secondsBetween(this.lastTime, packet.frame.time) > 0;
    if (isLater && packet.ipId === 0 && (packet.flags & (SYN | ACK)) === SYN) return false;
    const original = this.context.log.originalOf(packet);
    return original !== undefined && this.mayHaveCopyOf(original);
  }

  /** A clock that was set back counts too. */
  private wasSilentUntil(time: Timestamp | null): boolean {
    return Math.abs(secondsBetween(this.lastTime, time)) > SILENCE_SECONDS;
  }

  /** A receiver ignores a reset from outside its window. Some stacks send theirs with sequence number 0. */
  private isStrayReset(stream: TcpStream, { sequence }: Packet): boolean {
    return this.phase === "open" && stream.isSeen && sequence !== 0 && stream.distanceTo(sequence) > PLAIN_WINDOW;
  }

  private inOrderOfFins(): readonly TcpStream[] {
    const [a, b] = this.streams;
    return b.fin && (!a.fin || b.fin.moment.frame < a.fin.moment.frame) ? [b, a] : this.streams;
  }

  private handshake(side: number, { flags, frame }: Packet): void {
    if (this.isClosed || (flags & RST && this.isConnecting)) return;
    if ((flags & (SYN | ACK | FIN)) === SYN) {
      this.phase = "connecting";
      this.attempt ??= momentOf(frame);
    } else {
      this.phase = "open";
      this.report(this.client === undefined ? "joined" : "opened", this.client ?? side, frame);
    }
  }

  private reset(side: number, moment: Moment): void {
    const isRefusal = this.isConnecting && side !== this.client;
    // An end that had sent its FIN closed the connection, whatever the answer was.
    for (const stream of this.inOrderOfFins()) if (stream.fin?.offset === stream.next) stream.finish(moment);
    this.report(isRefusal ? "refused" : "reset", isRefusal ? 1 - side : side, moment);
    for (const stream of this.streams) {
      if (isRefusal) stream.finish(moment);
      else stream.reset(moment);
    }
  }

  private report(state: TcpState, side: number, moment: Moment): void {
    if (this.isClosed) return;
    if (state === "closed" || state === "reset" || state === "refused" || state === "unanswered") this.phase = "closed";
    this.listener?.state(state, side, moment);
  }
}
