import { earliest } from "../../engine/live-end.js";
import type { Protocol } from "../../schema/model.js";
import { NetchanPackets, type NetchanRecord } from "./packets.js";

// The real library's timers, in seconds.
const REQUEST_INTERVAL = 0.25;
const FIRST_RESEND = 0.12;
const SLOWEST_RESEND = 0.96;
const KEEP_ALIVE = 1;
const IDLE_LIMIT = 10;
const MAX_RESENDS = 12;
/** Nothing answers a Fin, so it is sent more than once. */
const FIN_COPIES = 3;
const SEQUENCE_MASK = 0xffff;

export interface NetchanTurn {
  readonly packets: readonly Uint8Array[];
  readonly wakeAt: number | undefined;
}

/** The calling side of a netchan connection, without I/O: the handshake, Go-Back-N, and keep-alives. */
export class NetchanClient {
  /** The host's ID, once it has accepted. */
  hostId: number | undefined = undefined;
  /** Why the connection is over, worded to follow the host's address. */
  problem: string | undefined = undefined;
  private readonly packets: NetchanPackets;
  /** Real clients all pick the same ID. A random one keeps this one apart from them in a capture. */
  private readonly id = 1 + Math.floor(Math.random() * 0xfffffffe);
  /** Reliable records from the oldest unacknowledged one on. The first `inFlight` have been sent since the last time-out. */
  private readonly unacknowledged: NetchanRecord[] = [];
  private inFlight = 0;
  private nextSequence = 0;
  private resendAt: number | undefined = undefined;
  private resends = 0;
  private unreliable: NetchanRecord[] = [];
  private expected = 0;
  private owesAck = false;
  private owesConfirmation = false;
  private lastSent = Number.NEGATIVE_INFINITY;
  private lastHeard = 0;

  constructor(protocols?: readonly Protocol[]) {
    this.packets = new NetchanPackets(protocols);
  }

  /** The host has every reliable message. */
  get isFlushed(): boolean {
    return this.unacknowledged.length === 0;
  }

  write(channel: number, payload: Uint8Array, isReliable: boolean): void {
    if (!isReliable) this.unreliable.push({ channel, reliable: 0, sequence: 0, payload });
    else this.unacknowledged.push({ channel, reliable: 1, sequence: this.nextSequence++ & SEQUENCE_MASK, payload });
  }

  /** Returns the payloads that the packet delivers: the reliable ones once, and in order. */
  receive(bytes: Uint8Array, now: number): Uint8Array[] {
    const packet = this.packets.read(bytes);
    if (packet?.connectionID !== this.id) return [];
    if (packet.name === "SynAck") {
      this.hostId ??= packet.senderID;
      this.owesConfirmation = true;
    }
    if (this.hostId === undefined) return [];
    this.lastHeard = now;
    if (packet.name === "Fin") this.problem = "closed the connection";
    if (packet.name !== "Data") return [];
    this.takeAck(packet.ack, now);
    return packet.records.filter((record) => this.accepts(record)).map(({ payload }) => payload);
  }

  poll(now: number): NetchanTurn {
    const { hostId } = this;
    if (hostId === undefined) return this.request(now);
    if (now >= this.lastHeard + IDLE_LIMIT) this.problem ??= `timed out: it has been silent for ${IDLE_LIMIT} s`;
    if (this.resendAt !== undefined && now >= this.resendAt) this.goBack(now);
    const fresh = this.unacknowledged.slice(this.inFlight, this.packets.window);
    this.inFlight += fresh.length;
    if (fresh.length > 0) this.resendAt ??= now + FIRST_RESEND;
    const records = [...fresh, ...this.unreliable];
    const packets = this.owesConfirmation ? [this.packets.encode("Ack", { connectionID: hostId })] : [];
    if (records.length > 0 || this.owesAck || now >= this.lastSent + KEEP_ALIVE)
      packets.push(...this.packets.data(hostId, this.expected, records));
    if (packets.length > 0) this.lastSent = now;
    this.unreliable = [];
    this.owesAck = this.owesConfirmation = false;
    return { packets, wakeAt: earliest(this.resendAt, this.lastSent + KEEP_ALIVE, this.lastHeard + IDLE_LIMIT) };
  }

  /** The packets that tell the host to free this player's place at once. */
  farewell(): Uint8Array[] {
    const { hostId } = this;
    return hostId === undefined ? [] : new Array(FIN_COPIES).fill(this.packets.encode("Fin", { connectionID: hostId }));
  }

  private request(now: number): NetchanTurn {
    const isDue = now >= this.lastSent + REQUEST_INTERVAL;
    if (isDue) this.lastSent = now;
    const packets = isDue ? [this.packets.encode("Syn", { senderID: this.id })] : [];
    return { packets, wakeAt: this.lastSent + REQUEST_INTERVAL };
  }

  /** Go-Back-N keeps nothing that comes early. The ack tells the sender where to go on. */
  private accepts({ reliable, sequence }: NetchanRecord): boolean {
    if (!reliable) return true;
    this.owesAck = true;
    if (sequence !== this.expected) return false;
    this.expected = (sequence + 1) & SEQUENCE_MASK;
    return true;
  }

  private takeAck(next: number, now: number): void {
    const count = this.isFlushed ? 0 : (next - this.unacknowledged[0].sequence) & SEQUENCE_MASK;
    // An old ack that was overtaken gives a huge count.
    if (count === 0 || count > this.inFlight) return;
    this.unacknowledged.splice(0, count);
    this.inFlight -= count;
    this.resends = 0;
    this.resendAt = this.inFlight > 0 ? now + FIRST_RESEND : undefined;
  }

  private goBack(now: number): void {
    if (++this.resends > MAX_RESENDS) this.problem ??= `timed out: it acknowledged none of ${MAX_RESENDS} resends`;
    this.inFlight = 0;
    this.resendAt = now + Math.min(FIRST_RESEND * 2 ** this.resends, SLOWEST_RESEND);
  }
}
