// Says what a field seems to be, and on what evidence.
import { hexText } from "../../schema/text.js";
import type { Sample } from "./groups.js";
import { floatAt, integerAt, stepsOf, textLength } from "./readings.js";
import type { Placed } from "./segmentation.js";
import { mean, share, tallied } from "./statistics.js";

const SAMPLES_SHOWN = 5;
const MAX_ENUM_VALUES = 12;

export type Kind =
  "constant" | "enum" | "counter" | "tick" | "length" | "signed" | "unsigned" | "float" | "text" | "address" | "bytes";

export interface InferredField {
  readonly offset: number;
  readonly size: number;
  readonly type: string;
  readonly kind: Kind;
  readonly distinct: number;
  readonly min?: number;
  readonly max?: number;
  /** The first different values. */
  readonly samples: readonly (number | string)[];
  /** What speaks for the kind, where the values alone do not. */
  readonly evidence?: string;
}

function valueIn(body: Uint8Array, { type, offset, size }: Placed, isLittle: boolean): number | string {
  const bytes = body.subarray(offset, offset + size);
  if (type === "text") return String.fromCharCode(...bytes.subarray(0, textLength(bytes, 0)));
  if (type === "ipv4") return bytes.join(".");
  if (type === "bytes") return hexText(bytes.subarray(0, 16));
  return type.startsWith("f")
    ? Number(floatAt(body, offset, size, isLittle).toPrecision(6))
    : integerAt(body, offset, size, isLittle, type.startsWith("i"));
}

function steppingKind(
  samples: readonly Sample[],
  { offset, size }: Placed,
  isLittle: boolean,
): Pick<InferredField, "kind" | "evidence"> | undefined {
  const steps = [...stepsOf(samples, offset, size, isLittle)];
  if (steps.length < 3) return undefined;
  for (const step of [1, -1]) {
    const regular = share(steps, (each) => each === step);
    if (regular >= 0.7)
      return { kind: "counter", evidence: `${step > 0 ? "+1" : "-1"} in ${Math.round(100 * regular)}% of messages` };
  }
  if (share(steps, (step) => step >= 0) < 0.95 || share(steps, (step) => step > 0) < 0.3) return undefined;
  const seconds = mean(samples.filter(({ previous }) => previous).map((sample) => sample.seconds));
  const rate =
    seconds > 0
      ? `rises by about ${Number((mean(steps.filter((step) => step >= 0)) / seconds).toPrecision(3))} a second`
      : "never falls";
  return { kind: "tick", evidence: rate };
}

interface Context {
  readonly samples: readonly Sample[];
  readonly fields: readonly Placed[];
  readonly isLittle: boolean;
  readonly bodySize: number;
}

function lengthEvidence(
  values: readonly number[],
  { offset, size }: Placed,
  { samples, fields, bodySize }: Context,
): string | undefined {
  const measures = ({ offset: at, size: room }: Placed): boolean =>
    samples.every(({ body }, index) => values[index] === Math.min(room, textLength(body, at)));
  const text = fields.find((field) => field.type === "text" && measures(field));
  if (text) return `the length of the text at ${text.offset}`;
  if (values.some((value) => value !== values[0]) || values[0] < 4) return undefined;
  return values[0] === bodySize
    ? "equals the body's size"
    : values[0] === bodySize - offset - size
      ? "equals the bytes after it"
      : undefined;
}

function kindOf(
  values: readonly (number | string)[],
  field: Placed,
  context: Context,
): Pick<InferredField, "kind" | "evidence"> {
  const named: Partial<Record<string, Kind>> = {
    text: "text",
    ipv4: "address",
    f32: "float",
    f64: "float",
    bytes: "bytes",
  };
  const kind = named[field.type];
  if (kind) return { kind };
  const evidence = lengthEvidence(values as number[], field, context);
  if (evidence) return { kind: "length", evidence };
  const distinct = tallied(values).size;
  if (distinct === 1) return { kind: "constant" };
  const isEnum = distinct <= MAX_ENUM_VALUES && distinct <= values.length / 3;
  return (
    (!isEnum && steppingKind(context.samples, field, context.isLittle)) || {
      kind: isEnum ? "enum" : field.type.startsWith("i") ? "signed" : "unsigned",
    }
  );
}

export function describeField(field: Placed, context: Context): InferredField {
  const values = context.samples.map(({ body }) => valueIn(body, field, context.isLittle));
  const distinct = [...new Set(values)];
  const { kind, evidence } = kindOf(values, field, context);
  const range =
    typeof values[0] === "number"
      ? { min: Math.min(...(distinct as number[])), max: Math.max(...(distinct as number[])) }
      : {};
  const samples = kind === "enum" ? (distinct as number[]).sort((a, b) => a - b) : distinct.slice(0, SAMPLES_SHOWN);
  return {
    offset: field.offset,
    size: field.size,
    type: field.type,
    kind,
    distinct: distinct.length,
    ...range,
    samples,
    evidence,
  };
}
