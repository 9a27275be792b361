import { type Checksum, checksumOf } from "../../net/checksum.js";
import { FlowKey, FlowTable } from "../../net/flow-table.js";
import { ACK, type Packet, RST, SYN, TCP } from "../../net/packet.js";
import { wireLengthOf } from "../../net/payload.js";
import { TcpConnection } from "./connection.js";
import type { StreamContext } from "./context.js";
import { secondsBetween } from "./receiver.js";
import type { Replay } from "./replay.js";
import { LAG_JITTER, type Original, type SegmentLog } from "./segment-log.js";
import { NEAR } from "./stream.js";

/** Connections followed at once. Past it, closed ones go first, then unrelated ones, then the longest silent. */
export const MAX_CONNECTIONS = 8192;
/** Closed connections are remembered, so that late copies of their frames are not read again. */
const MAX_CLOSED = 512;
const MAX_EARLIER_USES = 16;
/** The most that all streams hold together. */
const MAX_STREAM_MEMORY = 12 << 20;
/** A segment further than this from what a stream has sent belongs to a connection whose handshake was missed. */
const FAR = 16 << 20;
/** Segments that must pass before a late tap counts as having caught up, because a step of the clock makes time jump. */
const MIN_CATCH_UP = 64;

/** Sorts segments into connections, and keeps the table of them within bounds. */
export class TcpAssembler {
  private readonly table = new FlowTable<TcpConnection>();
  private readonly key = new FlowKey();
  private opensUntilTidy = MAX_CLOSED;

  /** `accept` gives a new connection its listener and readers. */
  constructor(
    private readonly context: StreamContext,
    private readonly accept: (connection: TcpConnection) => void,
  ) {}

  segment(packet: Packet): TcpConnection | undefined {
    const { key } = this;
    key.loadPacket(packet);
    const newest = this.table.get(key);
    const connection = this.dispatch(newest, key.side, packet);
    this.context.log.add(packet);
    if (this.context.memory.used > MAX_STREAM_MEMORY) this.freeMemory();
    return connection;
  }

  finish(): void {
    for (const connection of this.oldestFirst()) connection.finish();
    this.table.retain(() => false);
  }

  private dispatch(newest: TcpConnection | undefined, side: number, packet: Packet): TcpConnection | undefined {
    const stream = newest?.streams[side];
    const isWorthChecking = !stream || stream.isEnded || (stream.reader && !stream.checksums.isOffloaded);
    const checksum = isWorthChecking ? checksumOf(packet, TCP) : "unknown";
    if (checksum === "failed" && stream?.checksums.condemns(packet)) {
      stream.checksums.see(checksum, packet);
      stream.damagedSegment(packet);
      return newest;
    }
    const earlier = newest?.previous && this.ownerOfLateCopy(newest, packet);
    if (earlier) return feed(earlier, side, packet, checksum);
    if (newest?.expects(side, packet) && (packet.end > packet.start || !newest.previous || newest.covers(side, packet)))
      return feed(newest, side, packet, checksum);
    const owner = newest ? this.route(newest, side, packet) : this.open(undefined, side, packet);
    const restart = owner && owner === newest ? owner.watchForRestart(side, packet) : undefined;
    if (!owner || !restart) return owner && feed(owner, side, packet, checksum);
    if (restart.mayEndInResend) owner.streams[side].doubt(owner.streams[side].spanOf(packet), packet.frame);
    return this.takeOver(owner, restart);
  }

  /** A tap that lags is still showing the earlier use of an address pair when the next has begun. */
  private ownerOfLateCopy(newest: TcpConnection, packet: Packet): TcpConnection | undefined {
    const lag = newest.previous?.lag ?? 0;
    if (lag < LAG_JITTER) return undefined;
    const { clock, log } = this.context;
    const hasCaughtUp = clock.seconds - newest.openedAt > lag + LAG_JITTER && log.count - newest.serial > MIN_CATCH_UP;
    const original = hasCaughtUp ? undefined : log.originalOf(packet);
    if (!original || original.serial >= newest.serial || Math.abs(original.secondsAgo - lag) > LAG_JITTER)
      return undefined;
    return useThatHad(newest, original);
  }

  /** Finds or opens the connection of a segment that is not simply the next one. */
  private route(newest: TcpConnection, side: number, packet: Packet): TcpConnection | undefined {
    const { previous } = newest;
    if (previous && newest.isConnecting && (packet.flags & (SYN | ACK)) !== SYN) {
      const isOfPrevious = packet.flags & SYN ? false : previous.distanceTo(side, packet) === 0;
      if (isOfPrevious && newest.distanceTo(side, packet) > 0) {
        // A stray SYN does not end a connection that carries on.
        if (!previous.isClosed && !this.context.log.isCopy(packet)) this.table.set(this.key, previous);
        return previous;
      }
      finishUses(previous);
    }
    if (packet.flags & SYN) {
      const owner = usesOf(newest).find((each) => each.ownsSyn(side, packet));
      return owner ?? this.reopen(newest, side, packet);
    }
    const owner = previous ? likeliestUse(newest, side, packet, this.context.log) : newest;
    const distance = owner.distanceTo(side, packet);
    const size = wireLengthOf(packet);
    if (size <= 1) return distance <= FAR ? owner : packet.flags & RST ? newest : undefined;
    const stream = owner.streams[side];
    const offset = stream.offsetOf(packet.sequence);
    const isPastTheEnd =
      stream.isEnded && !(packet.flags & RST) && (offset + size > stream.reach + 1 || offset + size <= stream.lowest);
    const isOfAnother = distance > FAR || isPastTheEnd || owner.startsAfter(side, packet);
    // A replay that runs past the end of its connection cannot be a copy of it.
    const isSeamless = offset >= stream.lowest && offset <= stream.reach;
    if (isPastTheEnd && isSeamless && owner === newest && owner.replay) return this.takeOver(owner, owner.replay);
    return isOfAnother ? this.open(newest, side, packet) : owner;
  }

  private reopen(newest: TcpConnection, side: number, packet: Packet): TcpConnection {
    const mayBeStray = (packet.flags & (SYN | ACK)) === SYN && !newest.isConnecting && !newest.isClosed;
    if (!mayBeStray) finishUses(newest);
    return this.open(newest, side, packet);
  }

  /** Ends a connection, and opens its successor with the segments that were taken for copies. */
  private takeOver(old: TcpConnection, { packets, serial }: Replay): TcpConnection {
    finishUses(old);
    const connection = this.open(old, packets[0].side, packets[0].packet, serial);
    for (const { side, packet } of packets) feed(connection, side, packet, checksumOf(packet, TCP));
    return connection;
  }

  private open(
    previous: TcpConnection | undefined,
    side: number,
    packet: Packet,
    serial = this.context.log.count,
  ): TcpConnection {
    const connection = new TcpConnection(packet, side, this.context, serial, previous);
    connection.lastFrame = packet.frame.frame;
    if (previous) forgetUsesPast(connection, MAX_EARLIER_USES);
    if (--this.opensUntilTidy === 0) this.tidy();
    this.table.set(this.key, connection);
    this.accept(connection);
    return connection;
  }

  private oldestFirst(): TcpConnection[] {
    const all = this.table.values();
    // The loop also visits what it adds.
    for (const { previous } of all) if (previous) all.push(previous);
    return all.sort((a, b) => a.lastFrame - b.lastFrame);
  }

  private tidy(): void {
    const all = this.oldestFirst();
    const closed = all.filter((each) => each.isClosed && each.streams.every((stream) => stream.isEnded));
    const dropped = new Set(closed.slice(0, -MAX_CLOSED));
    const rank = (each: TcpConnection): number => (each.listener?.isWanted ? 2 : 0) + (each.isClosed ? 0 : 1);
    const spare = all.length - dropped.size > MAX_CONNECTIONS ? all.sort((a, b) => rank(a) - rank(b)) : [];
    for (const connection of spare) if (all.length - dropped.size > MAX_CONNECTIONS) dropped.add(connection);
    for (const connection of all) {
      if (dropped.has(connection)) connection.finish();
      if (connection.previous && dropped.has(connection.previous)) forgetUsesPast(connection, 0);
    }
    this.table.retain((newest) => {
      if (dropped.has(newest)) forgetUsesPast(newest, 0);
      return !dropped.has(newest);
    });
    this.opensUntilTidy = Math.max(MAX_CLOSED, (all.length - dropped.size) >> 2);
  }

  /** Takes the gentlest steps that bring memory well under the limit, so that this does not run for every frame. */
  private freeMemory(): void {
    const all = this.oldestFirst();
    const unwanted = all.filter((each) => !each.listener?.isWanted);
    const shrink = (connection: TcpConnection): void => {
      connection.dropReplay();
      for (const stream of connection.streams) stream.shrink();
    };
    const flush = (connection: TcpConnection): void => {
      for (const stream of connection.streams) stream.flush();
      shrink(connection);
    };
    const finish = (connection: TcpConnection): void => connection.finish();
    for (const [connections, step] of [
      [all, shrink],
      [unwanted, flush],
      [unwanted, finish],
      [all, flush],
      [all, finish],
    ] as const) {
      for (const connection of connections) {
        if (this.context.memory.used <= 0.875 * MAX_STREAM_MEMORY) return;
        step(connection);
      }
    }
  }
}

function feed(connection: TcpConnection, side: number, packet: Packet, checksum: Checksum): TcpConnection {
  const { checksums } = connection.streams[side];
  checksums.see(checksum, packet);
  connection.segment(side, packet, checksum === "failed" && !checksums.isOffloaded && !(packet.flags & SYN));
  return connection;
}

/** The connections that have had one address pair, newest first. */
function usesOf(newest: TcpConnection): TcpConnection[] {
  const uses = [];
  for (let each: TcpConnection | undefined = newest; each; each = each.previous) uses.push(each);
  return uses;
}

function finishUses(newest: TcpConnection): void {
  for (const each of usesOf(newest).reverse()) each.finish();
}

function forgetUsesPast(newest: TcpConnection, kept: number): void {
  const uses = usesOf(newest);
  for (const old of uses.slice(kept + 1).reverse()) old.finish();
  if (uses.length > kept) uses[kept].previous = undefined;
}

function useThatHad(newest: TcpConnection, original: Original): TcpConnection | undefined {
  return usesOf(newest).find(({ serial }) => serial <= original.serial);
}

/** Uses of one address pair can have the same numbers, and no clock can be relied on to tell them apart. */
function likeliestUse(newest: TcpConnection, side: number, packet: Packet, log: SegmentLog): TcpConnection {
  const uses = usesOf(newest);
  const distanceOf = (use: TcpConnection): number => use.distanceTo(side, packet);
  const near = uses.filter((use) => distanceOf(use) < NEAR);
  if (near.length === 0) return uses.reduce((best, use) => (distanceOf(use) < distanceOf(best) ? use : best));
  const [latest, ...earlier] = near;
  const goingOn = distanceOf(latest) > 0 ? earlier.find((use) => use.expects(side, packet)) : undefined;
  // A replay that comes late has to see all that follows, to tell whether it is a restart.
  if (goingOn || earlier.length === 0 || latest.replay?.isLate) return goingOn ?? latest;
  const isBeforeLatest = secondsBetween(latest.first.time, packet.frame.time) < 0;
  if (!isBeforeLatest && (latest.isRerun || (latest.covers(side, packet) && latest.agreesWith(side, packet))))
    return latest;
  const original = log.originalOf(packet);
  const holder = original && useThatHad(newest, original);
  return original && holder?.mayHaveCopyOf(original) && holder.agreesWith(side, packet) ? holder : latest;
}
