import type { Moment } from "../../capture/frame.js";
import type { CaptureEvent } from "../../engine/events.js";
import { LiveDecoder } from "../../engine/live-decoder.js";
import type { Address } from "../../engine/live-end.js";
import type { Protocol } from "../../schema/model.js";
import { endpointsOf } from "../endpoints.js";
import type { Editing } from "./edit.js";
import { applyEdits, chooseEdits, type Edited } from "./message-edits.js";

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

  edit(from: Address, to: Address, datagram: Uint8Array): Edited {
    const { editing } = this;
    if (!editing.edit) return { bytes: datagram, delay: 0 };
    const memory = this.decoder.datagram(this.protocol, ...endpointsOf(from, to), datagram, this.momentNow());
    const edits = chooseEdits(this.events.splice(0), memory, editing);
    return edits.length
      ? applyEdits(memory, { start: 0, end: datagram.length }, edits, editing)
      : { bytes: datagram, delay: 0 };
  }
}
