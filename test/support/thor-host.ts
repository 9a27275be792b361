// A small Thor host, laid out without the schemas, so that a mistake in a schema shows.
import { seeded } from "../fuzz/mutate.js";
import { gameState, mapChunks, netchanPacket, reliable, unreliable } from "./netchan.js";
import { pattern, u32 } from "./packets.js";

const HOST_ID = 0x0badf00d;
const WINDOW = 8;

export const MAP = pattern(96 * 64).map((byte) => byte & 3);

/** It takes packets and ticks, and gives packets to `transmit`. `loss` is the percentage lost in each direction. */
export class ThorHost {
  readonly chat: string[] = [];
  readonly inputs: number[] = [];
  keepAlives = 0;
  hasLeft = false;
  private clientId = 0;
  private readonly outgoing: ArrayLike<number>[] = [];
  private acknowledged = 0;
  private expected = 0;
  private ticks = 0;
  private readonly isLost: () => boolean;

  constructor(
    private readonly transmit: (packet: Uint8Array) => void,
    private readonly options: { loss?: number; seed?: number; player?: number } = {},
  ) {
    const random = seeded(options.seed ?? 1);
    this.isLost = () => random(100) < (options.loss ?? 0);
  }

  receive(bytes: Uint8Array) {
    const packet = Buffer.from(bytes);
    if (this.isLost() || packet.length < 8) return;
    const type = packet[4];
    if (type === 1 && packet.readUInt32BE(0) === 0) {
      this.clientId = packet.readUInt32BE(8);
      this.send(netchanPacket(this.clientId, 2, 0, u32(HOST_ID)));
    }
    if (packet.readUInt32BE(0) !== HOST_ID) return;
    if (this.outgoing.length === 0) this.outgoing.push([1, (this.options.player ?? 1) & 0xff], ...mapChunks(MAP), [3]);
    if (type === 5) this.hasLeft = true;
    if (type === 4) this.data(packet);
  }

  /** Sends the whole window again, and a State. */
  tick() {
    if (this.outgoing.length === 0) return;
    const window = this.outgoing.slice(this.acknowledged, this.acknowledged + WINDOW);
    for (const [n, payload] of window.entries()) this.sendData(reliable(this.acknowledged + n, payload));
    this.sendData(unreliable(gameState(this.ticks++)));
  }

  private data(packet: Buffer) {
    if (packet.length > 546) throw new Error(`a packet of ${packet.length} bytes`);
    if (packet.length === 8) this.keepAlives++;
    this.acknowledged = Math.max(this.acknowledged, packet.readUInt16BE(6));
    for (let at = 8; at < packet.length; at += 6 + packet.readUInt16BE(at + 4)) {
      const payload = packet.subarray(at + 6, at + 6 + packet.readUInt16BE(at + 4));
      if (packet[at] === 1 && packet[at + 1] === 0) this.inputs.push(payload[1]);
      else if (packet[at] === 0 && packet[at + 1] === 1 && packet.readUInt16BE(at + 2) === this.expected) {
        this.expected++;
        this.chat.push(payload.toString("latin1", 3, 3 + payload[2]));
        this.outgoing.push(payload);
      }
    }
  }

  private sendData(record: Uint8Array) {
    this.send(netchanPacket(this.clientId, 4, this.expected, record));
  }

  private send(packet: Uint8Array) {
    if (!this.isLost()) this.transmit(packet);
  }
}
