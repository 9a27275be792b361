// What a field's own values show: whether it counts, keeps time, or moves like a position.
import { areDates } from "../fields/numbers.js";
import { sizeOf } from "../rows.js";
import { median, share, sum } from "../statistics.js";
import { type Claim, type Kind, percent, rounded } from "./claim.js";
import type { Column } from "./column.js";

const MAX_ENUM_VALUES = 12;
const MIN_STEPS = 4;

export interface Behaviour {
  readonly kind: Kind;
  readonly evidence?: string;
}

function steppingOf({ steps }: Column): Behaviour | undefined {
  if (steps.length < MIN_STEPS) return undefined;
  const moves = steps.filter(({ change }) => change !== 0);
  for (const unit of [1, -1]) {
    const regular = share(steps, ({ change }) => change === unit);
    if (regular >= 0.7)
      return { kind: "counter", evidence: `${unit > 0 ? "+1" : "-1"} in ${percent(regular)} of messages` };
  }
  const rises = steps.filter(({ change }) => change >= 0);
  if (rises.length < 0.95 * steps.length || moves.length < Math.max(MIN_STEPS, 0.3 * steps.length)) return undefined;
  const seconds = sum(rises, (step) => step.seconds);
  const rate = rounded(sum(rises, ({ change }) => change) / seconds);
  return { kind: "tick", evidence: seconds > 0 ? `rises by about ${rate} a second` : "never falls" };
}

/** A number that never changes can still be a length, but only messages of another size would prove it. */
function constantLengthOf({ cells }: Column, value: number): Behaviour | undefined {
  if (value < 4) return undefined;
  if (cells.every(({ sample }) => sample.bytes.length === value))
    return { kind: "length", evidence: "equals the body's size" };
  const isOfRest = cells.every(({ sample, end }) => sample.bytes.length - end === value);
  return isOfRest ? { kind: "length", evidence: "equals the bytes after it" } : undefined;
}

/** `texts` are the message's text fields of fixed size. */
function textLengthOf(column: Column, texts: readonly Column[]): Behaviour | undefined {
  const { values } = column;
  const measures = (text: Column): boolean =>
    text.leaf.rows === column.leaf.rows &&
    text.cells.every((cell, n) => Math.min(sizeOf(cell), String(text.valueOf(cell)).length) === values[n]);
  const text = column.count > 1 ? texts.find(measures) : undefined;
  return text && { kind: "length", evidence: `the length of the text at ${text.start}` };
}

export function behaviourOf(column: Column, texts: readonly Column[]): Behaviour {
  const { form, role } = column.leaf;
  if (form === "float" || form === "address") return { kind: form };
  if (!column.isNumber) return { kind: column.type === "text" ? "text" : "bytes" };
  if (role?.kind === "length" || role?.kind === "count") return { kind: "length" };
  const { values } = column;
  const distinct = new Set(values).size;
  if (distinct === 1) return constantLengthOf(column, values[0] as number) ?? { kind: "constant" };
  const length = textLengthOf(column, texts);
  if (length) return length;
  if (role || (distinct <= MAX_ENUM_VALUES && distinct <= values.length / 3)) return { kind: "enum" };
  return steppingOf(column) ?? { kind: column.type.startsWith("i") ? "signed" : "unsigned" };
}

/** It goes both up and down, in steps that are small beside its range. */
export function positionClaim(column: Column): Claim | undefined {
  const changes = column.steps.map(({ change }) => change).filter(Boolean);
  const values = column.values as number[];
  const distinct = new Set(values).size;
  if (changes.length < 12 || distinct < 12) return undefined;
  const range = Math.max(...values) - Math.min(...values);
  const step = median(changes.map(Math.abs));
  const rising = share(changes, (change) => change > 0);
  const isSmooth = step < range / 12 && share(changes, (change) => Math.abs(change) < range / 4) >= 0.95;
  if (!isSmooth || (column.leaf.form !== "float" && (rising > 0.85 || rising < 0.15))) return undefined;
  const evidence = `moves smoothly, by about ${rounded(step)} a message in a range of ${rounded(range)}`;
  // A heading, a speed or a temperature would move in the same way.
  return { meaning: "position", evidence, isTentative: true };
}

export function dateClaim(column: Column): Claim | undefined {
  if (column.type !== "u64" || !areDates(column.values as number[])) return undefined;
  return {
    meaning: "date",
    evidence: "is a date between 1989 and 2039 in a common unit",
    isTentative: column.steps.length < MIN_STEPS,
  };
}
