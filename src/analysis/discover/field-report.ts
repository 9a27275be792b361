// A field as the output shows it.
import type { Endian } from "../../schema/types.js";
import { type Entry, type Glossary, nameOf } from "./glossary.js";
import type { Kind, Meaning } from "./meanings/claim.js";
import type { Value } from "./meanings/column.js";
import { type Row, type Sample, sizeOf } from "./rows.js";
import type { Part } from "./structure/parts.js";

const SAMPLES_SHOWN = 5;
/** A field whose boundaries are less probable than this is tentative. */
const SURE = 0.8;

export interface InferredField {
  readonly name: string;
  /** Both as in the first message that has it. */
  readonly offset: number;
  readonly size: number;
  readonly type: string;
  readonly endian?: Endian;
  readonly kind: Kind;
  readonly meaning?: Meaning;
  readonly distinct: number;
  readonly min?: number;
  readonly max?: number;
  /** The first different values. */
  readonly samples: readonly Value[];
  /** What speaks for the kind and the meaning, where the values alone do not. */
  readonly evidence?: string;
  /** The values would fit other boundaries, or another meaning, nearly as well. */
  readonly tentative: boolean;
  /** When it is there, if not once in every message: "in each item, if type_7 is 9". */
  readonly occurs?: string;
}

/** `cells` are the ones to report on. */
export function reportOn(entry: Entry, cells: readonly Row[], occurs?: string): InferredField {
  const { column, kind, claim } = entry;
  const distinct = [...new Set(cells.map((cell) => column.exactValueOf(cell)))];
  const numbers = distinct.every((value) => typeof value === "number") ? distinct.filter(Number.isFinite) : [];
  return {
    name: nameOf(entry),
    offset: cells[0].start,
    size: sizeOf(cells[0]),
    type: column.type,
    endian: column.leaf.endian,
    kind,
    meaning: claim?.meaning,
    distinct: distinct.length,
    ...(numbers.length ? { min: Math.min(...numbers), max: Math.max(...numbers) } : {}),
    samples:
      kind === "enum" && numbers.length ? numbers.sort((a, b) => a - b).slice(0, 16) : distinct.slice(0, SAMPLES_SHOWN),
    evidence: [entry.evidence, claim?.evidence].filter(Boolean).join("; ") || undefined,
    tentative: column.leaf.certainty < SURE || claim?.isTentative === true,
    occurs,
  };
}

export function valuesText({ kind, min, max, samples }: InferredField): string {
  const shown = samples.map((value) => (kind === "text" ? JSON.stringify(value) : value)).join(", ");
  return min === undefined || kind === "enum" || min === max ? shown : `${min} to ${max}`;
}

/** The fields of some parts in wire order, with their values in these messages. */
export function reportsOn(
  parts: readonly Part[],
  samples: ReadonlySet<Sample>,
  glossary: Glossary,
  within: readonly string[] = [],
): InferredField[] {
  const inner = (list: readonly Part[], ...conditions: string[]): InferredField[] =>
    reportsOn(list, samples, glossary, [...within, ...conditions]);
  return parts.flatMap((part) => {
    switch (part.part) {
      case "leaf": {
        const entry = glossary.of(part);
        const cells = entry.column.cells.filter(({ sample }) => samples.has(sample));
        return cells.length ? reportOn(entry, cells, within.join(", ") || undefined) : [];
      }
      case "list":
        return inner(part.item, "in each item");
      case "sized":
        return inner(part.parts);
      case "optional":
        return inner(part.parts, `if bit ${part.bit} of ${nameOf(glossary.of(part.mask))} is set`);
      default:
        return part.cases.flatMap(({ value, parts: own, isOrMore }) => {
          if (part.on === "direction") return inner(own, `from the ${value ? "client" : "server"}`);
          if (part.on === "size") return inner(own, `if ${value}${isOrMore ? " or more" : ""} bytes are left`);
          return inner(own, `if ${nameOf(glossary.of(part.on))} is ${value}`);
        });
    }
  });
}
