import type { Socket } from "node:net";
import { ACK, FIN, PSH, RST, SYN } from "../net/packet.js";
import { type Address, addressText, tcpPacket } from "./ip-packets.js";
import type { Wiretap } from "./wiretap.js";

const SEGMENT_SIZE = 16 * 1024;
const NO_BYTES = new Uint8Array(0);
const [LOCAL, REMOTE] = [0, 1];

/** A listener on :: sees IPv4 peers as ::ffff:a.b.c.d. */
const plainHost = (host = "0.0.0.0"): string => host.replace(/^::ffff:(?=\d+\.)/, "");

/** A connected TCP socket whose traffic all goes past a wiretap. */
export class TappedSocket {
  /** As events spell them. */
  readonly local: string;
  readonly remote: string;
  private readonly ends: readonly Address[];
  private readonly sequences = [0, 0].map(() => Math.floor(Math.random() * 2 ** 32));
  private readonly isClosed = [false, false];

  constructor(
    private readonly socket: Socket,
    private readonly wiretap: Wiretap,
    isClient: boolean,
  ) {
    this.ends = [
      { host: plainHost(socket.localAddress), port: socket.localPort ?? 0 },
      { host: plainHost(socket.remoteAddress), port: socket.remotePort ?? 0 },
    ];
    [this.local, this.remote] = this.ends.map(addressText);
    const client = isClient ? LOCAL : REMOTE;
    this.note(client, SYN);
    this.note(1 - client, SYN | ACK);
    this.note(client, ACK);
    socket.setNoDelay(true);
    socket.on("data", (bytes) => this.noteData(REMOTE, bytes));
    socket.on("drain", () => socket.resume());
    socket.on("end", () => this.noteClose(REMOTE, FIN));
    socket.on("error", () => this.noteClose(REMOTE, RST));
    socket.on("close", () => this.noteClose(LOCAL, FIN));
  }

  /** With `isAnswer`, reading pauses while the peer does not take its answers, so that they cannot pile up. */
  send(bytes: Uint8Array, isAnswer = false): void {
    if (!this.socket.writable) return;
    if (!this.socket.write(bytes) && isAnswer) this.socket.pause();
    this.noteData(LOCAL, bytes);
  }

  close(): void {
    this.noteClose(LOCAL, FIN);
    this.socket.removeAllListeners("data").removeAllListeners("end").destroySoon();
    this.socket.unref();
  }

  private noteData(side: number, bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += SEGMENT_SIZE) {
      this.note(side, PSH | ACK, bytes.subarray(at, at + SEGMENT_SIZE));
      if (bytes.length - at >= SEGMENT_SIZE) this.note(1 - side, ACK);
    }
  }

  private noteClose(side: number, flag: number): void {
    if (this.isClosed[side]) return;
    this.isClosed[side] = true;
    this.isClosed[1 - side] ||= flag === RST;
    this.note(side, flag | ACK);
  }

  private note(side: number, flags: number, payload: Uint8Array = NO_BYTES): void {
    const { ends, sequences } = this;
    const packet = tcpPacket(
      ends[side],
      ends[1 - side],
      sequences[side],
      flags & ACK ? sequences[1 - side] : 0,
      flags,
      payload,
    );
    sequences[side] += payload.length + (flags & (SYN | FIN) ? 1 : 0);
    this.wiretap.packet(packet);
  }
}
