import { type Moment, momentOf } from "../../../capture/frame.js";
import { counted, type Flow, type Message } from "../../../engine/events.js";
import { isBroadcast } from "../../../net/address.js";
import { hashOfBytes, mix } from "../../../reassembly/hash.js";
import { type Field, type Fields, isComparable, type MessageType, type Value } from "../../../schema/model.js";
import { BoundedMap } from "../../bounded-map.js";
import { lasted, secondsBetween } from "../../moments.js";
import type { MessageHandler } from "../../observer.js";
import { Places, type Report, type Rule } from "../report.js";

const MIN_SECONDS = 2;
/** A message that is marked `asksResend` is a storm after this many equal copies. */
const MIN_REQUESTS = 10;
/**
 * Any other message may be a heartbeat, or a key that is held down. Its repeats are resends only if the last few of its
 * type all differed, as numbered messages do, and came at a much slower pace.
 */
const MIN_REPEATS = 20;
const EARLIER_COMPARED = 8;
const MIN_SPEEDUP = 3;
/** Makes one number of a flow's ID and a type's. */
const TYPES_PER_FLOW = 2 ** 20;

/** One sender's messages of one type. */
class Series {
  /** The first of each of the latest runs of equal messages, the oldest first. */
  private readonly starts: (Moment & { readonly content: number })[] = [];
  /** The latest run, once it has more than one message. */
  private run: Places | undefined = undefined;

  constructor(
    private readonly type: MessageType,
    private readonly flow: Flow,
    private readonly report: Report,
  ) {}

  add(message: Message): void {
    const { starts } = this;
    const content = contentOf(this.type.fields, message.fields);
    const start = starts.at(-1);
    if (start?.content === content) {
      this.run ??= new Places().add(start);
      this.run.add(message);
      return;
    }
    this.endRun();
    if (starts.push({ ...momentOf(message), content }) > EARLIER_COMPARED + 1) starts.shift();
  }

  endRun(): void {
    const { run, type, flow, report } = this;
    this.run = undefined;
    if (!run || !this.isStorm(run) || isBroadcast(flow.dst.host)) return;
    const [sender, receiver] = [flow.src, flow.dst].map((end) => report.roster.describe(end));
    const seconds = secondsBetween(run.first, run.last).toFixed(0);
    report.add(run, {
      code: "resend-storm",
      severity: "warning",
      about: flow.dst,
      // When one player hangs, all the others ask for the same thing.
      subject: `${type.id} ${this.starts.at(-1)?.content}`,
      text: `${sender} sent ${receiver} the same ${type.name} ${counted(run.count, "time")} in ${seconds} s`,
      hint: `It waits for something that does not come. See what it sends: podwire decode -Y "frame.number == ${run.first.frame}"`,
    });
  }

  private isStorm(run: Places): boolean {
    const { starts } = this;
    if (run.count < MIN_REQUESTS || lasted(run.first, run.last, MIN_SECONDS) === false) return false;
    if (this.type.schema.asksResend) return true;
    if (run.count < MIN_REPEATS || new Set(starts.map(({ content }) => content)).size <= EARLIER_COMPARED) return false;
    const earlierPause = secondsBetween(starts[0], run.first) / EARLIER_COMPARED;
    return earlierPause > (MIN_SPEEDUP * secondsBetween(run.first, run.last)) / run.count;
  }
}

/** A hash of the values, without volatile ones and checksums. */
function contentOf(fields: readonly Field[], values: Fields): number {
  let hash = 0;
  for (const field of fields) if (isComparable(field)) hash = mix(hash, valueHash(field, values[field.name]));
  return hash;
}

function valueHash(field: Field, value: Value): number {
  if (value === undefined) return 0;
  if (Number.isInteger(value)) return value as number;
  if (value instanceof Uint8Array) return hashOfBytes(value);
  if (Array.isArray(value)) return value.reduce((hash: number, each) => mix(hash, valueHash(field, each)), 1);
  return typeof value === "object"
    ? contentOf(field.fields, value)
    : hashOfBytes(new TextEncoder().encode(String(value)));
}

/** The same message over and over, in a protocol that does its own resending. */
export const resendStorm: Rule = (report) => {
  const all = new BoundedMap((_: number, { type, flow }: Message) => new Series(type, flow, report));
  return {
    messages(type): MessageHandler | undefined {
      const { asksResend, routine, response } = type.schema;
      // Other rules judge requests by their answers, and numbered messages by their acknowledgements.
      if (!asksResend && (routine || response || type.isUnknown || type.payload)) return undefined;
      return (message) => {
        const { flow, malformed } = message;
        if (flow.transport !== "tcp" && !malformed)
          all.obtain(flow.id * TYPES_PER_FLOW + type.id, message).add(message);
      };
    },
    finish(): void {
      for (const series of all.values()) series.endRun();
    },
  };
};
