import { type Moment, momentOf } from "../../../capture/frame.js";
import { counted, type Flow } from "../../../engine/events.js";
import { unclaimedBytes } from "../../../engine/message.js";
import type { Protocol } from "../../../schema/model.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { BoundedMap } from "../../bounded-map.js";
import type { MessageHandler } from "../../observer.js";
import type { Report, Rule } from "../report.js";

const MIN_MESSAGES = 5;

/** One direction's messages of one protocol. */
interface Fit {
  messages: number;
  bytes: number;
  unknown: number;
  malformed: number;
  /** Known messages with bytes after their last field. */
  overlong: number;
  unexplainedBytes: number;
  first: Moment | undefined;
}

function tell(report: Report, { name, own }: Protocol, { src, dst }: Flow, fit: Fit): void {
  const { messages, bytes, unknown, malformed, overlong, unexplainedBytes, first } = fit;
  const isMostly = 2 * (unknown + malformed) > messages || 2 * unexplainedBytes > bytes;
  if (!first || messages < MIN_MESSAGES || !isMostly) return;
  // A schema that says how to show unknown messages, or has no messages yet, does not claim to be complete.
  const isUnfinished = (own.unknown && !own.unknown.malformed) || own.messages.length === 0;
  const kinds = Object.entries({ unknown, malformed, "longer than their fields": overlong })
    .filter(([, count]) => count > 0)
    .map(([kind, count]) => `${count} ${count === 1 ? "is" : "are"} ${kind}`);
  report.add(first, {
    code: "schema-misfit",
    severity: isUnfinished && 2 * malformed <= messages ? "note" : "warning",
    about: src,
    subject: `${name} ${src.host}`,
    text: `the ${name} schema explains little of what ${report.roster.describe(src)} sends to ${report.roster.describe(dst)}: of ${counted(messages, "message")}, ${kinds.join(", ")}`,
    hint: "This direction may have messages or a layout of its own. podwire discover drafts them, and decode -V -x shows the bytes.",
  });
}

/** A direction that is mostly unknown, malformed or unclaimed, of which the other rules can say little. */
export const schemaMisfit: Rule = (report) => {
  const protocols = new BoundedMap((_: Protocol) => {
    const fits = new BoundedMap(
      (_: Flow): Fit => ({
        messages: 0,
        bytes: 0,
        unknown: 0,
        malformed: 0,
        overlong: 0,
        unexplainedBytes: 0,
        first: undefined,
      }),
    );
    return { fits, fitOf: new SlotCache((flow: Flow) => fits.obtain(flow)) };
  });
  return {
    messages(type): MessageHandler | undefined {
      // The bytes in a carrier are not for its schema to explain.
      if (type.payload && type.isUnknown) return undefined;
      const { fitOf } = protocols.obtain(type.protocol);
      return (message) => {
        // What a snap length cut off is no fault of the schema.
        if (message.missing > 0) return;
        const { start, claimedEnd, end } = message;
        const malformed = message.malformed !== undefined && !message.hasBadChecksum;
        const fit = fitOf.get(message.flow);
        fit.messages++;
        fit.bytes += end - start;
        if (malformed) fit.malformed++;
        else if (type.isUnknown) fit.unknown++;
        else if (claimedEnd < end) fit.overlong++;
        else return;
        fit.unexplainedBytes += malformed || type.isUnknown ? end - start : unclaimedBytes(message).length;
        fit.first ??= momentOf(message);
      };
    },
    finish(): void {
      for (const [protocol, { fits }] of protocols) for (const [flow, fit] of fits) tell(report, protocol, flow, fit);
    },
  };
};
