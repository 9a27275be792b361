import type { Endian } from "../../schema/types.js";
import { type InferredField, reportOn } from "./field-report.js";
import { Glossary } from "./glossary.js";
import type { Sample } from "./rows.js";
import { leavesOf } from "./structure/parts.js";
import { inferStructure } from "./structure/structure.js";
import type { Habits } from "./style.js";

export interface Proposal {
  /** Null where the values do not show it. */
  readonly endian: Endian | null;
  /** They tile the first sample, but for the end of a very long list. */
  readonly fields: readonly InferredField[];
}

/** Proposes fields for some messages of one protocol, given in capture order. */
export function inferFields(samples: readonly Sample[], habits: Habits = {}): Proposal {
  if (samples.length === 0) return { endian: null, fields: [] };
  const structure = inferStructure(samples, habits);
  const glossary = new Glossary([{ structure }]);
  const fields = [...leavesOf(structure.parts), ...structure.trailer].flatMap((leaf) => {
    const entry = glossary.of(leaf);
    const { cells } = entry.column;
    const inFirst = cells.filter(({ sample, start, end }) => sample === samples[0] && end > start);
    const report = inFirst.length ? reportOn(entry, cells) : undefined;
    return report ? inFirst.map(({ start, end }) => ({ ...report, offset: start, size: end - start })) : [];
  });
  return {
    endian: structure.isEndianShown ? structure.style.endian : null,
    fields: fields.sort((a, b) => a.offset - b.offset),
  };
}
