import { FlowKey, FlowTable } from "../net/flow-table.js";
import { ACK, type Packet, RST, SYN } from "../net/packet.js";
import { TcpConnection } from "./tcp-connection.js";
import { NEAR, type StreamContext } from "./tcp-stream.js";

/** Connections followed at once. Past it, closed ones go first, then unrelated ones, then the longest silent. */
export const MAX_CONNECTIONS = 8192;
/** Closed connections are remembered, so that late copies of their frames are not read again. */
const MAX_CLOSED = 512;
const MAX_EARLIER_USES = 16;
/** The most that all streams hold together. */
const MAX_STREAM_MEMORY = 16 << 20;
/** A segment further than this from what a stream has sent belongs to a connection whose handshake was missed. */
const FAR = 16 << 20;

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
    const connection = newest?.expects(key.side, packet) ? newest : this.route(newest, key.side, packet);
    connection?.segment(key.side, packet);
    if (this.context.memory.used > MAX_STREAM_MEMORY) this.freeMemory();
    return connection;
  }

  finish(): void {
    for (const connection of this.oldestFirst()) connection.finish();
    this.table.retain(() => false);
  }

  private route(newest: TcpConnection | undefined, side: number, packet: Packet): TcpConnection | undefined {
    if (!newest) return this.open(undefined, side, packet);
    const { previous } = newest;
    if (previous && newest.isConnecting && (packet.flags & (SYN | ACK)) !== SYN) {
      // A stray SYN does not end a connection that carries on.
      if (previous.expects(side, packet) && newest.distanceTo(side, packet) > 0) {
        this.table.set(this.key, previous);
        return previous;
      }
      finishUses(previous);
    }
    if (packet.flags & SYN) {
      const owner = usesOf(newest).find((each) => each.ownsSyn(side, packet));
      return owner ?? this.reopen(newest, side, packet);
    }
    const owner = newest.previous ? nearestUse(newest, side, packet) : newest;
    if (owner.isRestartedBy(side, packet)) return this.reopen(newest, side, packet);
    const distance = owner.distanceTo(side, packet);
    const size = packet.end - packet.start + packet.missing;
    if (size <= 1) return distance <= FAR ? owner : packet.flags & RST ? newest : undefined;
    const stream = owner.streams[side];
    const offset = stream.offsetOf(packet.sequence);
    const isPastTheEnd =
      stream.isEnded && !(packet.flags & RST) && (offset + size > stream.reach + 1 || offset + size <= stream.lowest);
    return distance > FAR || isPastTheEnd ? this.open(newest, side, packet) : owner;
  }

  private reopen(newest: TcpConnection, side: number, packet: Packet): TcpConnection {
    const mayBeStray = (packet.flags & (SYN | ACK)) === SYN && !newest.isConnecting && !newest.isClosed;
    if (!mayBeStray) finishUses(newest);
    return this.open(newest, side, packet);
  }

  private open(previous: TcpConnection | undefined, side: number, packet: Packet): TcpConnection {
    const connection = new TcpConnection(packet, side, this.context);
    connection.previous = previous;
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
    const shrink = ({ streams }: TcpConnection): void => {
      for (const stream of streams) stream.shrink();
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
        if (this.context.memory.used <= 0.75 * MAX_STREAM_MEMORY) return;
        step(connection);
      }
    }
  }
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

function nearestUse(newest: TcpConnection, side: number, packet: Packet): TcpConnection {
  const { time } = packet.frame;
  const uses = usesOf(newest);
  // Two uses can have sequence numbers close together, and then only the time tells a late copy from new data.
  const hadBegun = ({ first }: TcpConnection): boolean => !time || !first.time || time.since(first.time) >= 0;
  return (
    uses.find((each) => hadBegun(each) && each.distanceTo(side, packet) < NEAR) ??
    uses.reduce((best, each) => (each.distanceTo(side, packet) < best.distanceTo(side, packet) ? each : best))
  );
}
