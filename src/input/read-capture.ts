import { builtInProtocols } from "../dissectors/protocols.js";
import { CaptureDecoder, type DecoderOptions } from "../engine/capture-decoder.js";
import type { CaptureEvent } from "../engine/events.js";
import { plainMessage } from "../engine/message.js";
import type { CaptureSource } from "./chunks.js";
import { feed } from "./feed.js";

export interface ReadOptions extends Partial<Omit<DecoderOptions, "lendsBytes">> {
  /** Ends the capture early, as if it had no more frames. */
  readonly signal?: AbortSignal;
}

/**
 * The events of a capture, in frame order. Several sources are read as one capture, in the order of their times. An
 * unreadable one throws a CaptureError; a cut or damaged one gives a `capture-cut` finding.
 */
export function readCapture(
  sources: CaptureSource | readonly CaptureSource[],
  options: ReadOptions = {},
): AsyncIterableIterator<CaptureEvent> {
  const events: CaptureEvent[] = [];
  let taken = 0;
  const decoder = new CaptureDecoder((event) => events.push(event.kind === "message" ? plainMessage(event) : event), {
    ...options,
    protocols: options.protocols ?? builtInProtocols(),
    lendsBytes: false,
  });
  const named = [sources].flat().map((source) => ({ source, name: typeof source === "string" ? source : "capture" }));
  const steps = feed(decoder, named, { signal: options.signal });

  async function refill(): Promise<IteratorResult<CaptureEvent>> {
    while (taken === events.length) {
      events.length = taken = 0;
      if ((await steps.next()).done && taken === events.length) return { done: true, value: undefined };
    }
    return { done: false, value: events[taken++] };
  }

  // An async generator would cost several promises per event.
  return {
    next: () => (taken < events.length ? Promise.resolve({ done: false, value: events[taken++] }) : refill()),
    async return(): Promise<IteratorResult<CaptureEvent>> {
      events.length = taken = 0;
      await steps.return(undefined);
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator](): AsyncIterableIterator<CaptureEvent> {
      return this;
    },
  };
}
