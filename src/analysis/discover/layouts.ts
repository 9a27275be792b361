// What `discover` reports on each kind of message.
import type { Moment } from "../../capture/frame.js";
import type { Endian, Values } from "../../schema/types.js";
import { secondsBetween } from "../moments.js";
import { type InferredField, reportsOn } from "./field-report.js";
import { type Glossary, nameOf } from "./glossary.js";
import type { Sample } from "./rows.js";
import { best, share, sum } from "./statistics.js";
import type { Discovered, Study } from "./studies.js";
import type { Framing } from "./traffic/framing.js";
import type { Seen } from "./traffic/sampler.js";
import type { Variant } from "./variants.js";

/** With fewer samples, the fields are a guess from what bytes usually mean. */
export const MIN_SAMPLES = 5;
/** A layout with more than this share of tentative fields is tentative. */
const MAX_TENTATIVE = 0.25;

export interface Layout extends Moment {
  readonly kind: "layout";
  readonly protocol: string;
  /** Its name in a draft. */
  readonly message: string;
  readonly match: Values;
  /** Only where the other end's messages with the same `match` have another layout. */
  readonly from?: "client" | "server";
  /** Of the smallest body, and of the largest. */
  readonly size: number;
  readonly maxSize: number;
  /** The sizes leave out a known header or trailer. Otherwise they are those of whole messages. */
  readonly isBody: boolean;
  readonly count: number;
  /** The count is worked out from a sample of the messages. */
  readonly isEstimate: boolean;
  readonly confidence: "too-few-samples" | "tentative" | "inferred";
  /** Null where nothing in the body shows it. */
  readonly endian: Endian | null;
  /** How a TCP stream that no protocol takes was cut into messages. */
  readonly framing?: Framing;
  readonly perSecond: number | null;
  readonly directions: Readonly<Record<string, number>>;
  /** The message that most often comes just before. */
  readonly follows: { readonly message: string; readonly share: number } | null;
  readonly fields: readonly InferredField[];
}

/** The values that identify a variant: those in a known header, and those found in the body. */
export function matchOf({ samples, match }: Variant, known: Values, glossary: Glossary): Values {
  const { length } = samples[0] as Seen;
  const isOneSize = samples.every(({ bytes }) => bytes.length === samples[0].bytes.length);
  const found = match.map(([leaf, value]) => [nameOf(glossary.of(leaf)), value]);
  return { ...known, ...(isOneSize && Object.keys(known).length ? length : {}), ...Object.fromEntries(found) };
}

/** The weight of the samples by a key, rounded to whole messages. */
function weighed(
  samples: readonly Seen[],
  weights: ReadonlyMap<Sample, number>,
  keyOf: (sample: Seen) => string | undefined,
): [string, number][] {
  const totals = new Map<string, number>();
  for (const sample of samples) {
    const key = keyOf(sample);
    if (key) totals.set(key, (totals.get(key) ?? 0) + (weights.get(sample) as number));
  }
  return [...totals].map(([key, total]) => [key, Math.round(total)]);
}

function layoutsIn(
  { group, home, structure, variants }: Study,
  glossary: Glossary,
  names: ReadonlyMap<number, string>,
): Layout[] {
  const { origin, sampler } = group;
  const { weights } = sampler;
  return variants.map((variant) => {
    const samples = variant.samples as readonly Seen[];
    const sizes = samples.map(({ bytes }) => bytes.length);
    const count = Math.round(sum(samples, (sample) => weights.get(sample) as number));
    const seconds = secondsBetween(samples[0].moment, samples[samples.length - 1].moment);
    const before = weighed(samples, weights, ({ follows }) =>
      typeof follows === "number" ? names.get(follows) : follows,
    );
    const [follows, times = 0] = best(before, ([, each]) => each) ?? [];
    const fields = reportsOn([...variant.parts, ...structure.trailer], new Set(samples), glossary);
    const isDoubtful =
      share(fields, ({ name, tentative }) => tentative && !name.startsWith("position")) > MAX_TENTATIVE;
    return {
      kind: "layout",
      ...samples[0].moment,
      protocol: "type" in origin ? origin.type.protocol.name : home.name,
      message: variant.name,
      match: matchOf(variant, "type" in origin ? origin.match : {}, glossary),
      from: variant.isFromClient === undefined ? undefined : variant.isFromClient ? "client" : "server",
      size: Math.min(...sizes),
      maxSize: Math.max(...sizes),
      isBody: Boolean(samples[0].overhead),
      count,
      isEstimate: variants.length > 1 && sampler.count !== weights.size,
      confidence: count < MIN_SAMPLES ? "too-few-samples" : isDoubtful ? "tentative" : "inferred",
      endian: structure.isEndianShown ? structure.style.endian : null,
      framing: home.framing,
      perSecond: seconds > 0 ? Number(((count - 1) / seconds).toPrecision(3)) : null,
      directions: Object.fromEntries(weighed(samples, weights, ({ sender, receiver }) => `${sender} > ${receiver}`)),
      follows: follows ? { message: follows, share: Number((times / count).toFixed(2)) } : null,
      fields,
    };
  });
}

/** The commonest first. */
export function layoutsOf({ studies, glossary }: Discovered): Layout[] {
  const variants = studies.flatMap((study) => study.variants);
  const names = new Map(
    variants.flatMap(({ name, samples }) => samples.map(({ id }) => [id as number, name] as const)),
  );
  return studies.flatMap((study) => layoutsIn(study, glossary, names)).sort((a, b) => b.count - a.count);
}
