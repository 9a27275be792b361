import type { Moment } from "../../capture/frame.js";
import type { Endian } from "../../schema/types.js";
import { secondsBetween } from "../observer.js";
import { describeField, type InferredField } from "./field-kinds.js";
import type { Group, Sample } from "./groups.js";
import { type Placed, segment } from "./segmentation.js";

/** With fewer samples nothing is inferred, and with fewer than `SURE_SAMPLES` the result is tentative. */
export const MIN_SAMPLES = 5;
export const SURE_SAMPLES = 30;
/** Bytes of all samples that one group's analysis reads. */
const WORK_PER_GROUP = 64 * 1024;
/** This many words in a row that are all noise or all zero are one field of bytes. */
const WORDS_IN_BLOB = 8;

export interface Layout extends Moment {
  readonly kind: "layout";
  readonly protocol: string;
  readonly match: Readonly<Record<string, number>>;
  /** Of the body. */
  readonly size: number;
  readonly count: number;
  readonly confidence: "too-few-samples" | "tentative" | "inferred";
  /** Null where nothing in the body shows it. */
  readonly endian: Endian | null;
  readonly perSecond: number | null;
  readonly directions: Readonly<Record<string, number>>;
  /** The message that most often comes just before. */
  readonly follows: { readonly message: string; readonly share: number } | null;
  readonly fields: readonly InferredField[];
}

function mergeBlobs(fields: readonly Placed[], samples: readonly Sample[]): Placed[] {
  const natureOf = ({ type, offset, size, bits }: Placed): string | undefined => {
    if (!/^[ui]\d/.test(type)) return undefined;
    return bits > 7.8 * size
      ? "noise"
      : samples.every(({ body }) => body.subarray(offset, offset + size).every((byte) => byte === 0))
        ? "zero"
        : undefined;
  };
  const natures = fields.map(natureOf);
  const merged: Placed[] = [];
  for (let start = 0, end = 1; start < fields.length; start = end++) {
    while (natures[start] && natures[end] === natures[start]) end++;
    const { offset } = fields[start];
    const size = fields[end - 1].offset + fields[end - 1].size - offset;
    merged.push(
      ...(size >= 4 * WORDS_IN_BLOB && natures[start]
        ? [{ type: "bytes", offset, size, bits: 0 } as const]
        : fields.slice(start, end)),
    );
  }
  return merged;
}

function infer({ samples: all, type, size }: Group): Pick<Layout, "endian" | "fields"> {
  const analysed = all[0].body.length;
  const stride = Math.ceil(all.length / Math.max(SURE_SAMPLES, WORK_PER_GROUP / (analysed || 1)));
  const samples = all.filter((_, index) => index % stride === 0);
  const describe = (fields: readonly Placed[], isLittle: boolean): InferredField[] =>
    fields.map((field) => describeField(field, { samples, fields, isLittle, bodySize: size }));
  const rest = (offset: number): Placed[] =>
    offset < size ? [{ type: "bytes", offset, size: size - offset, bits: 0 }] : [];
  if (samples.length < MIN_SAMPLES) return { endian: null, fields: describe(rest(0), true) };

  // A protocol whose header is all words probably goes on in words, and in the same byte order.
  const { header, schema } = type.protocol;
  const wordSize =
    header.length > 2 && header.every(({ width }) => width === header[0].width) ? header[0].width : undefined;
  const [little, big] = [true, false].map((isLittle) => segment(samples, isLittle, wordSize));
  const lead = big.bits - little.bits + (wordSize ? (schema.endian === "little" ? 1 : -1) : 0);
  const fields = [...mergeBlobs((lead >= 0 ? little : big).fields, samples), ...rest(analysed)];
  return { endian: Math.abs(lead) < 0.05 ? null : lead > 0 ? "little" : "big", fields: describe(fields, lead >= 0) };
}

export function layoutOf(group: Group): Layout {
  const { type, match, size, count, first, last } = group;
  const seconds = secondsBetween(first, last);
  const [commonest] = [...group.follows].sort((a, b) => b[1] - a[1]);
  return {
    kind: "layout",
    frame: first.frame,
    time: first.time,
    protocol: type.protocol.name,
    match,
    size,
    count,
    confidence: count < MIN_SAMPLES ? "too-few-samples" : count < SURE_SAMPLES ? "tentative" : "inferred",
    perSecond: seconds > 0 ? Number(((count - 1) / seconds).toPrecision(3)) : null,
    directions: Object.fromEntries(group.directions),
    follows: commonest ? { message: commonest[0], share: Number((commonest[1] / count).toFixed(2)) } : null,
    ...infer(group),
  };
}
