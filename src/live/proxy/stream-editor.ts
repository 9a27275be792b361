import type { Moment } from "../../capture/frame.js";
import type { CaptureEvent } from "../../engine/events.js";
import { type LiveConnection, LiveDecoder, type Side } from "../../engine/live-decoder.js";
import type { Address } from "../../engine/live-end.js";
import { outermostOf } from "../../engine/live-message.js";
import { endpointAt } from "../../net/address.js";
import { grouped } from "../../schema/grouped.js";
import type { Protocol } from "../../schema/model.js";
import type { Editing } from "./edit.js";
import { applyEdits, chooseEdits } from "./message-edits.js";
import { HOLD_SECONDS, Passage } from "./passage.js";

/** Edits the messages of one TCP connection as they pass, and leaves all other bytes alone. It does no I/O. */
export class StreamEditor {
  readonly passages = [new Passage(), new Passage()] as const;
  private readonly connection: LiveConnection | undefined;
  private readonly events: CaptureEvent[] = [];

  constructor(
    protocol: Protocol,
    protocols: readonly Protocol[],
    [caller, answerer]: readonly Address[],
    private readonly editing: Editing,
    private readonly momentNow: () => Moment,
  ) {
    const decoder = new LiveDecoder((event) => this.events.push(event), { protocols, lendsBytes: true });
    this.connection =
      editing.edit && decoder.connection(protocol, endpointAt(caller), endpointAt(answerer), momentNow());
  }

  receive(side: Side, bytes: Uint8Array, now: number): void {
    const { connection, editing } = this;
    const passage = this.passages[side];
    passage.receive(bytes, now);
    if (!connection) {
      passage.pass(passage.received, now);
      return;
    }
    connection.data(side, bytes, this.momentNow());
    const { memory, shift, pending } = connection.windowOf(side);
    const chosen = chooseEdits(this.events.splice(0), memory, editing);
    for (const [start, edits] of grouped(chosen, ({ message }) => outermostOf(message).start)) {
      if (start + shift < passage.decided) {
        editing.onMiss?.(edits[0].message, `its sender paused for over ${HOLD_SECONDS} s in the middle of it`);
        continue;
      }
      const { end } = outermostOf(edits[0].message);
      const edited = applyEdits(memory, { start, end }, edits, editing);
      passage.pass(start + shift, now);
      passage.replace(end + shift, edited.bytes, now + edited.delay);
    }
    passage.pass(passage.received - pending, now);
  }
}
