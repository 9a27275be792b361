import type { Timestamp } from "../capture/frame.js";
import { interfaceBlock, packetBlock, sectionBlock } from "../capture/pcapng-writer.js";
import { ANSWERER, CALLER, otherSide, type Side } from "../engine/live-decoder.js";
import type { Address, Closing } from "../engine/live-end.js";
import { ACK, FIN, PSH, RST, SYN } from "../net/packet.js";
import { LINK_TYPE_RAW_IP, tcpPacket, udpPacket } from "./ip-packets.js";

/** The most stream bytes in one frame. */
export const SEGMENT_SIZE = 16 * 1024;
const NO_BYTES = new Uint8Array(0);

export function recordingStart(): Uint8Array[] {
  return [sectionBlock(), interfaceBlock(LINK_TYPE_RAW_IP)];
}

/** Writes live traffic as pcapng blocks, under made-up IP, TCP and UDP headers. */
export class Recording {
  frames = 0;

  constructor(private readonly write: (block: Uint8Array) => void) {
    for (const block of recordingStart()) write(block);
  }

  datagram(from: Address, to: Address, payload: Uint8Array, time: Timestamp): void {
    this.packet(udpPacket(from, to, payload), time);
  }

  packet(bytes: Uint8Array, time: Timestamp): void {
    this.frames++;
    this.write(packetBlock(0, time, bytes));
  }
}

/** The segments of one TCP connection. */
export class RecordedConnection {
  private readonly sequences = [0, 0].map(() => Math.floor(Math.random() * 2 ** 32));
  private readonly unacknowledged = [0, 0];
  private hasAcknowledgedSyn = false;

  /** Writes the SYN and its answer, which is the frame that a capture's reader gives for the opening. */
  constructor(
    private readonly recording: Recording,
    private readonly ends: readonly Address[],
    time: Timestamp,
  ) {
    this.segment(CALLER, SYN, time);
    this.segment(ANSWERER, SYN | ACK, time);
  }

  /** `payload` has at most SEGMENT_SIZE bytes. */
  data(side: Side, payload: Uint8Array, time: Timestamp): void {
    this.finishHandshake(time);
    // Without this, a long run in one direction would seem to overflow the receiver's window.
    if (this.unacknowledged[side] >= SEGMENT_SIZE) this.segment(otherSide(side), ACK, time);
    this.segment(side, PSH | ACK, time, payload);
  }

  close(side: Side, closing: Closing, time: Timestamp): void {
    this.finishHandshake(time);
    this.segment(side, ACK | (closing === "reset" ? RST : FIN), time);
  }

  private finishHandshake(time: Timestamp): void {
    if (!this.hasAcknowledgedSyn) this.segment(CALLER, ACK, time);
    this.hasAcknowledgedSyn = true;
  }

  private segment(side: Side, flags: number, time: Timestamp, payload: Uint8Array = NO_BYTES): void {
    const { ends, sequences, unacknowledged } = this;
    const other = otherSide(side);
    const acknowledgement = flags & ACK ? sequences[other] : 0;
    this.recording.packet(tcpPacket(ends[side], ends[other], sequences[side], acknowledgement, flags, payload), time);
    sequences[side] += payload.length + (flags & (SYN | FIN) ? 1 : 0);
    unacknowledged[side] += payload.length;
    unacknowledged[other] = 0;
  }
}
