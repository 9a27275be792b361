import { looksAhead } from "./expression.js";
import { Draft, isSameValue, type Leaf } from "./js/draft.js";
import { findBytes, NO_BYTES, sameBytes } from "./js/runtime.js";
import { compileWriter } from "./js/write-code.js";
import { memoize } from "./memoize.js";
import {
  type Context,
  type Field,
  type Fields,
  type MessageType,
  NO_CONTEXT,
  RAW,
  type TransferType,
} from "./model.js";
import { allSteps, expressionsOf, type Step } from "./steps.js";
import { buildTree, leavesOf } from "./tree.js";

/** Each length inside another, and each checksum over another, takes a pass. */
const MAX_PASSES = 64;

export interface EncodeOptions {
  /** The decoded message's context, needed if its layout depends on its conversation. */
  readonly context?: Context;
  /** Whether a length, count or checksum that is given may be out of date, and is to be put right. */
  readonly isStale?: (field: Field) => boolean;
}

export type Encode = (values?: Fields, options?: EncodeOptions) => Uint8Array;

/**
 * Whether its end depends on its content, as with a terminator. Some values then cannot be written, so the encoder
 * reads its result back.
 */
function isDelimited(step: Step): boolean {
  if (step.op === "list" && step.repeat.kind !== "count") return true;
  return (step.op === "span" && step.extent.kind === "until") || expressionsOf(step).some(looksAhead);
}

function checkReadsBack(type: MessageType, bytes: Uint8Array, context: Context, written: readonly Leaf[]): void {
  const { framing } = type.protocol;
  if (framing.kind === "terminator" && findBytes(bytes, 0, bytes.length - 1, framing.terminator) >= 0)
    throw new RangeError("a value holds the bytes that end a message");
  const { nodes, problem } = buildTree({ type, bytes, start: 0, end: bytes.length, context, missing: 0 });
  const fields = new Set(written.map(({ field }) => field));
  const [before, after] = [written, leavesOf(nodes)].map((leaves) =>
    leaves.filter(({ field, value }) => fields.has(field) && (value as Uint8Array | string).length !== 0),
  );
  const changed = before.find(
    (leaf, index) => leaf.field !== after[index]?.field || !isSameValue(leaf.value, after[index].value),
  );
  const path = (changed ?? after[before.length])?.field.path;
  if (path)
    throw new RangeError(`${path} would not be read back as given; it does not fit its size, terminator or condition`);
  if (problem) throw new RangeError(`the message would be malformed: ${problem}`);
}

/**
 * A field that is left out takes the value that identifies the message, else the usual or guessed one, else the length
 * or checksum that it stands for, else zero. Throws a RangeError for values that no message has.
 */
export const encoderOf = memoize((type: MessageType): Encode => {
  const write = compileWriter(type);
  const { trailer, framing } = type.protocol;
  const steps = allSteps([...type.steps, ...trailer.steps]);
  const needsReadingBack =
    framing.kind === "terminator" || steps.some((step) => step.op !== "verify" && isDelimited(step));
  const usesLastPass = steps.some(
    (step) => (step.op === "verify" || step.op === "compute") && expressionsOf(step).some(looksAhead),
  );
  const usualContext = { ...NO_CONTEXT, sender: type.sender ?? 0 };

  return (values = {}, { context = usualContext, isStale } = {}) => {
    const raw = values[RAW];
    if (raw !== undefined && !(raw instanceof Uint8Array)) throw new RangeError(`${RAW} must be a Uint8Array`);
    const original = raw && {
      bytes: raw,
      tree: buildTree({ type, bytes: raw, start: 0, end: raw.length, context, missing: 0 }),
    };
    const draft = new Draft(original, isStale, needsReadingBack);
    let bytes: Uint8Array = NO_BYTES;
    for (let pass = 0, isSettled = false; !isSettled; pass++) {
      if (pass === MAX_PASSES) throw new RangeError(draft.problem ?? "its lengths and checksums depend on each other");
      const last = bytes;
      draft.beginPass();
      write(draft, values, context, last);
      draft.endPass();
      bytes = draft.sink.written.slice();
      isSettled = !draft.hasChanged && (!usesLastPass || sameBytes(bytes, last));
    }
    if (draft.problem) throw new RangeError(draft.problem);
    if (draft.leaves) checkReadsBack(type, bytes, context, draft.leaves);
    return bytes;
  };
});

/** The messages that carry a file. `values` go into each of them. */
export function* encodeTransfer(
  { chunk, schema }: TransferType,
  file: Uint8Array,
  values: Fields = {},
): Generator<Uint8Array> {
  const capacity = chunk.fields.find((field) => field.name === schema.data)?.width ?? schema.chunkSize;
  if (!capacity) throw new RangeError(`the schema does not say how many bytes a chunk of ${schema.name} holds`);
  if (!chunk.fields.some((field) => field.name === schema.offset))
    throw new RangeError(`the offset of ${schema.name} is an expression, which the encoder cannot work back from`);
  const total = typeof schema.total === "string" ? { [schema.total]: file.length } : {};
  for (let index = 0; index * capacity < file.length; index++) {
    const data = file.subarray(index * capacity, (index + 1) * capacity);
    const offset = (index * capacity) / (schema.offsetUnit ?? 1);
    yield encoderOf(chunk)({
      ...values,
      ...total,
      [schema.offset]: offset,
      [schema.length]: data.length,
      [schema.data]: data,
    });
  }
}
