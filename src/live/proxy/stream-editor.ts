import type { Moment } from "../../capture/frame.js";
import type { CaptureEvent } from "../../engine/events.js";
import { type LiveConnection, LiveDecoder, type Side } from "../../engine/live-decoder.js";
import type { Address } from "../../engine/live-end.js";
import { endpointAt } from "../../net/address.js";
import type { Protocol } from "../../schema/model.js";
import type { Editing } from "./edit.js";
import { editedBytes } from "./message-edits.js";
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
    connection?.data(side, bytes, this.momentNow());
    for (const message of this.events.splice(0)) {
      if (message.kind !== "message" || !connection) continue;
      const edit = editing.edit?.(message);
      if (!edit) continue;
      const start = connection.positionOf(side, message);
      if (start < passage.decided) {
        editing.onMiss?.(message, `its sender paused for over ${HOLD_SECONDS} s in the middle of it`);
        continue;
      }
      passage.pass(start, now);
      passage.replace(
        start + message.end - message.start,
        editedBytes(message, edit, editing),
        now + (edit.delay ?? 0),
      );
    }
    passage.pass(passage.received - (connection?.pendingBytes(side) ?? 0), now);
  }
}
