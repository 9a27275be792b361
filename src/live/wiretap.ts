import { Timestamp } from "../capture/frame.js";
import { interfaceBlock, packetBlock, sectionBlock } from "../capture/pcapng-writer.js";
import { CaptureDecoder } from "../engine/capture-decoder.js";
import type { CaptureEvent } from "../engine/events.js";
import type { Protocol } from "../schema/model.js";
import { LINK_TYPE_RAW_IP } from "./ip-packets.js";

const IDLE_MS = 100;

export function recordingStart(): Uint8Array[] {
  return [sectionBlock(), interfaceBlock(LINK_TYPE_RAW_IP)];
}

export interface WiretapOptions {
  readonly protocols: readonly Protocol[];
  /** Takes each pcapng block as it is made. */
  readonly record?: (block: Uint8Array) => void;
  readonly show: (event: CaptureEvent) => void;
  /** Called after each batch of events, and while nothing happens. */
  readonly flush: () => void;
  /** Takes a failure of `record`, `show`, `flush` or a listener. */
  readonly fail: (error: unknown) => void;
}

/** Turns a stand-in's traffic into a capture. The stand-in hears its peers only through the decoder, as a user would. */
export class Wiretap {
  readonly listeners = new Set<(event: CaptureEvent) => void>();
  private readonly decoder: CaptureDecoder;
  private readonly events: CaptureEvent[] = [];
  private isDispatching = false;
  private readonly timer = setInterval(() => this.step(() => this.decoder.idle(IDLE_MS / 1000)), IDLE_MS);

  constructor(private readonly options: WiretapOptions) {
    this.decoder = new CaptureDecoder((event) => this.events.push(event), { protocols: options.protocols });
    for (const block of recordingStart()) this.write(block);
  }

  packet(bytes: Uint8Array): void {
    const micros = Math.floor((performance.timeOrigin + performance.now()) * 1000);
    this.write(packetBlock(0, new Timestamp(Math.floor(micros / 1e6), (micros % 1e6) * 1000), bytes));
  }

  close(): void {
    clearInterval(this.timer);
    this.step(() => this.decoder.end());
  }

  private write(block: Uint8Array): void {
    this.step(() => {
      this.options.record?.(block);
      this.decoder.write(block);
      this.decoder.idle(0);
    });
  }

  /** A listener's answer comes back in here, so events are handed out only by the outermost call. */
  private step(decode: () => void): void {
    const isOutermost = !this.isDispatching;
    this.isDispatching = true;
    try {
      decode();
      if (!isOutermost) return;
      for (const event of this.events) {
        this.options.show(event);
        for (const listener of this.listeners) listener(event);
      }
      this.options.flush();
    } catch (error) {
      this.options.fail(error);
    } finally {
      if (isOutermost) this.events.length = 0;
      this.isDispatching = !isOutermost;
    }
  }
}
