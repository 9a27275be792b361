import type { Moment } from "../../capture/frame.js";
import type { CaptureEvent, Layer } from "../../engine/events.js";
import { LiveDecoder } from "../../engine/live-decoder.js";
import type { Address } from "../../engine/live-end.js";
import { bytesWithPayload, payloadRangeOf } from "../../engine/live-message.js";
import { endpointAt } from "../../net/address.js";
import type { Protocol } from "../../schema/model.js";
import type { Editing } from "./edit.js";
import { editedBytes } from "./message-edits.js";

/** New bytes for `start .. end` of a datagram, which lie in the payload of `carrier`. */
interface Splice {
  readonly start: number;
  readonly end: number;
  /** Undefined drops them. */
  readonly bytes: Uint8Array | undefined;
  readonly carrier: Layer | undefined;
}

export interface EditedDatagram {
  /** Undefined if it is dropped. */
  readonly bytes: Uint8Array | undefined;
  readonly delay: number;
}

const depthOf = (layer: Layer | undefined): number => (layer ? 1 + depthOf(layer.outer) : 0);

/** Undefined if all of `start .. end` is dropped. */
function spliced(datagram: Uint8Array, start: number, end: number, splices: readonly Splice[]): Uint8Array | undefined {
  const pieces: Uint8Array[] = [];
  let at = start;
  for (const splice of splices.toSorted((a, b) => a.start - b.start)) {
    pieces.push(datagram.subarray(at, splice.start));
    if (splice.bytes) pieces.push(splice.bytes);
    at = splice.end;
  }
  const bytes = Buffer.concat([...pieces, datagram.subarray(at, end)]);
  return bytes.length > 0 || splices.some((splice) => splice.bytes) ? bytes : undefined;
}

/** Works outwards from the innermost change, so that each carrier's lengths and checksums follow its new payload. */
function rebuilt(datagram: Uint8Array, changes: readonly Splice[]): Uint8Array | undefined {
  let splices = changes;
  for (;;) {
    const { carrier } = splices.reduce((a, b) => (depthOf(b.carrier) > depthOf(a.carrier) ? b : a));
    if (!carrier) return spliced(datagram, 0, datagram.length, splices);
    const inside = splices.filter(({ start, end }) => start >= carrier.start && end <= carrier.end);
    const payload = spliced(datagram, ...payloadRangeOf(carrier), inside);
    // A carrier that has lost all it carried is dropped too.
    const bytes = payload && bytesWithPayload(carrier, payload);
    const others = splices.filter((splice) => !inside.includes(splice));
    splices = [...others, { start: carrier.start, end: carrier.end, bytes, carrier: carrier.outer }];
  }
}

/** Edits the messages of datagrams, at any depth, and leaves all other bytes alone. It does no I/O. */
export class DatagramEditor {
  private readonly events: CaptureEvent[] = [];
  private readonly decoder: LiveDecoder;

  constructor(
    private readonly protocol: Protocol | undefined,
    protocols: readonly Protocol[],
    private readonly editing: Editing,
    private readonly momentNow: () => Moment,
  ) {
    // With `hops` a resend is seen too, which would otherwise undo the edit.
    this.decoder = new LiveDecoder((event) => this.events.push(event), { protocols, hops: true });
  }

  edit(from: Address, to: Address, datagram: Uint8Array): EditedDatagram {
    const { editing } = this;
    if (!editing.edit) return { bytes: datagram, delay: 0 };
    const memory = this.decoder.datagram(this.protocol, endpointAt(from), endpointAt(to), datagram, this.momentNow());
    const edits = this.events.splice(0).flatMap((message) => {
      const edit = message.kind === "message" && editing.edit?.(message);
      if (!edit) return [];
      if (message.bytes === memory) return [{ message, edit }];
      editing.onMiss?.(message, "it came in fragments, or ahead of its turn");
      return [];
    });
    const delay = Math.max(0, ...edits.map(({ edit }) => edit.delay ?? 0));
    const changed = edits.filter(({ edit }) => edit.set || edit.drop);
    if (changed.length === 0) return { bytes: datagram, delay };
    try {
      const bytes = rebuilt(
        datagram,
        changed.map(({ message, edit }) => {
          const { start, end, carrier } = message;
          return { start, end, carrier, bytes: editedBytes(message, edit, editing) };
        }),
      );
      return { bytes, delay };
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      editing.onMiss?.(changed[0].message, error.message);
      return { bytes: datagram, delay };
    }
  }
}
