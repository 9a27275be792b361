// What the engine does with each type of message, compiled from its schema.
import { fixedValue } from "../../schema/expression.js";
import { constant } from "../../schema/lower/operations.js";
import { memoize } from "../../schema/memoize.js";
import { fieldAt, type MessageType, type Numbering, type Payload, type Protocol } from "../../schema/model.js";
import { ProbeCode } from "../../schema/reader.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { allSteps, type Probe } from "../../schema/steps.js";
import type { Readable } from "../../schema/tree.js";

/** Gives NaN for a message that is too short to have the value. */
export type ValueReader = (message: Readable) => number;

export interface NumberReaders {
  /** NaN too for a message that is not numbered. */
  readonly number: ValueReader;
  readonly channel: ValueReader;
}

export interface PayloadPlan extends Pick<Payload, "as" | "table"> {
  readonly start: ValueReader;
  readonly size: ValueReader;
  readonly keys: ValueReader[];
  /** It takes all that is left of its message. */
  readonly isOpenEnded: boolean;
}

/** How many numbers a protocol's sequences have before they wrap; 0 if it has none. */
export function modulusOf({ types, schema: { sequence } }: Protocol): number {
  const numbered = sequence && types.find((type) => type.sequence);
  return numbered ? Number(fieldAt(numbered.fields, sequence.number).range[1]) + 1 : 0;
}

export class Plan {
  /** It is only shown. */
  readonly isPlain: boolean;
  /** It belongs to a connection, or shares state with the other messages of its direction. */
  readonly usesLink: boolean;
  /** Its payload is handed on without reading the rest, which is safe only if the rest cannot be wrong. */
  readonly needsCheck: boolean;
  readonly payload: PayloadPlan | undefined;
  readonly fragments:
    | { readonly id: ValueReader[]; readonly index: ValueReader; readonly count: ValueReader }
    | undefined;
  readonly sequence: NumberReaders | undefined;
  readonly ack: NumberReaders | undefined;
  readonly receiverId: ValueReader | undefined;
  readonly senderId: ValueReader | undefined;
  readonly remembers: { readonly name: string; readonly key?: ValueReader; readonly value: ValueReader }[];

  constructor(private readonly type: MessageType) {
    const { protocol, payload, fragments, sequence, ack, receiverId, senderId, remembers, steps } = type;
    const { connection } = protocol.schema;
    const read = (probe: Probe): ValueReader => this.reader(probe);
    this.payload = payload && {
      as: payload.as,
      table: payload.table,
      start: read(payload.start),
      size: read(payload.size),
      keys: payload.keys.map(read),
      isOpenEnded: payload.field.schema.size === "rest",
    };
    this.fragments = fragments && {
      id: fragments.id.map(read),
      index: read(fragments.index),
      count: read(fragments.count),
    };
    this.sequence = sequence && this.numbering(sequence);
    this.ack = ack && this.numbering(ack);
    this.receiverId = receiverId && read(receiverId);
    this.senderId = senderId && read(senderId);
    this.remembers = remembers.map(({ name, key, value }) => ({ name, key: key && read(key), value: read(value) }));

    // Without IDs in the packet, it is its items that show which connection it belongs to.
    const leavesItToItems = payload?.as === "items" && !receiverId && !type.handshake;
    const isStray = type.isOutside || (type.isUnknown && !payload);
    this.usesLink = Boolean(sequence || ack || fragments || (connection && !leavesItToItems && !isStray));
    this.isPlain = !this.usesLink && !payload && remembers.length === 0;
    const takesTheRest = this.payload?.isOpenEnded && type.body.at(-1) === payload?.field;
    this.needsCheck =
      !takesTheRest || allSteps([...steps, ...protocol.trailer.steps]).some(({ op }) => op === "verify");
  }

  /** Most values of a carrier are a constant, or its size less a constant. Those are worth finding without a call. */
  private reader(probe: Probe, when?: Probe): ValueReader {
    const { result, size, steps } = probe;
    const isRest = result.op === "-" && result.left.op === "packetSize";
    const fixed = when || size > 0 || steps.length > 0 ? undefined : fixedValue(isRest ? result.right : result);
    const code = new ProbeCode(this.type.protocol);
    const read =
      fixed === undefined
        ? code.compileForMessage<number>(
            `return ${code.allHold(when ? [when] : [])} ? ${code.value(probe, "NaN")} : NaN;`,
          )
        : undefined;
    return (message) =>
      read ? read(message) : isRest ? message.end - message.start - (fixed as number) : (fixed as number);
  }

  private numbering({ number, when, per }: Numbering): NumberReaders {
    return {
      number: this.reader(number, when),
      channel: this.reader(per ?? { size: 0, steps: [], result: constant(0) }),
    };
  }
}

export const plans = new SlotCache(memoize((type: MessageType) => new Plan(type)));
