import { type Moment, momentOf } from "../capture/frame.js";
import { type Endpoint, ipEndpoint } from "../net/address.js";
import { FlowKey, FlowTable } from "../net/flow-table.js";
import { ACK, type Packet, SYN } from "../net/packet.js";

/** Conversations counted one by one. Past it, the least busy are counted only in the total. */
const MAX_CONVERSATIONS = 2048;
/** Systems pick their clients' ports from here up. */
const FIRST_EPHEMERAL_PORT = 32768;
const FIRST_UNPRIVILEGED_PORT = 1024;

/** The packets between two ends that no protocol took. */
export interface UndecodedConversation {
  readonly transport: "tcp" | "udp";
  /** Which is which is certain only where the capture holds TCP's handshake. */
  readonly client: Endpoint;
  readonly server: Endpoint;
  readonly first: Moment;
  /** In both directions. */
  readonly frames: number;
  readonly payloadBytes: number;
}

export interface UndecodedTraffic {
  /** The busiest first. */
  readonly conversations: readonly UndecodedConversation[];
  /** With those of conversations that were too small to keep. */
  readonly frames: number;
}

/** What holds a packet back while it waits for content that shows the protocol. */
interface Candidate {
  readonly isWanted: boolean;
}

class Tally {
  frames = 0;
  payloadBytes = 0;
  private readonly first: Moment;
  /** The first packet's addresses, as bytes, because most are never shown. */
  private readonly addresses: Uint8Array;
  private readonly ports: readonly [number, number];
  private readonly isFromServer: boolean;
  /** The part of the counts that is taken back if `candidate` finds its protocol after all. */
  private candidate: Candidate | undefined = undefined;
  private heldFrames = 0;
  private heldBytes = 0;

  constructor(
    packet: Packet,
    private readonly transport: UndecodedConversation["transport"],
  ) {
    const { bytes, sourceAt, destinationAt, addressSize, sourcePort, destinationPort, flags } = packet;
    this.first = momentOf(packet.frame);
    this.addresses = new Uint8Array(2 * addressSize);
    for (let n = 0; n < addressSize; n++) {
      this.addresses[n] = bytes[sourceAt + n];
      this.addresses[addressSize + n] = bytes[destinationAt + n];
    }
    this.ports = [sourcePort, destinationPort];
    this.isFromServer =
      transport === "tcp" && flags & SYN ? (flags & ACK) !== 0 : portClass(sourcePort) < portClass(destinationPort);
  }

  add(size: number, candidate: Candidate | undefined): void {
    if (candidate !== this.candidate) {
      this.settle();
      this.heldFrames = this.heldBytes = 0;
      this.candidate = candidate;
    }
    this.frames++;
    this.heldFrames++;
    this.payloadBytes += size;
    this.heldBytes += size;
  }

  settle(): this {
    if (this.candidate?.isWanted) {
      this.frames -= this.heldFrames;
      this.payloadBytes -= this.heldBytes;
      this.candidate = undefined;
    }
    return this;
  }

  get conversation(): UndecodedConversation {
    const { transport, addresses, first, frames, payloadBytes } = this;
    const size = addresses.length / 2;
    const [src, dst] = this.ports.map((port, side) => ipEndpoint(addresses, side * size, size, port));
    const [client, server] = this.isFromServer ? [dst, src] : [src, dst];
    return { transport, client, server, first, frames, payloadBytes };
  }
}

/** The lower, the likelier that a server listens there. */
export function portClass(port: number): number {
  return port < FIRST_UNPRIVILEGED_PORT ? 0 : port < FIRST_EPHEMERAL_PORT ? 1 : 2;
}

/** Counts the packets that are not decoded, by conversation, so that nothing calls a capture healthy without them. */
export class UndecodedCounter {
  private readonly key = new FlowKey();
  private readonly tables: Partial<Record<UndecodedConversation["transport"], FlowTable<Tally>>> = {};
  private forgottenFrames = 0;

  get traffic(): UndecodedTraffic {
    const tallies = busiestFirst(Object.values(this.tables).flatMap((table) => table.values()));
    return {
      conversations: tallies.filter(({ frames }) => frames > 0).map(({ conversation }) => conversation),
      frames: tallies.reduce((sum, { frames }) => sum + frames, this.forgottenFrames),
    };
  }

  count(packet: Packet, transport: UndecodedConversation["transport"], candidate: Candidate | undefined): void {
    const { key, tables } = this;
    tables[transport] ??= new FlowTable();
    const table = tables[transport];
    key.loadPacket(packet);
    let tally = table.get(key);
    if (!tally) {
      if (table.size >= MAX_CONVERSATIONS) this.forgetLeastBusy(table);
      tally = new Tally(packet, transport);
      table.set(key, tally);
    }
    tally.add(packet.end - packet.start + packet.missing, candidate);
  }

  private forgetLeastBusy(table: FlowTable<Tally>): void {
    // Reversed, so that among equals the newest stay: they may have only just begun.
    const forgotten = new Set(busiestFirst(table.values().reverse()).slice(MAX_CONVERSATIONS / 2));
    for (const { frames } of forgotten) this.forgottenFrames += frames;
    table.retain((tally) => !forgotten.has(tally));
  }
}

function busiestFirst(tallies: readonly Tally[]): Tally[] {
  return tallies.map((tally) => tally.settle()).sort((a, b) => b.frames - a.frames);
}
