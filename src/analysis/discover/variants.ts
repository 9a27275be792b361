// A structure's outer choices tell its kinds of message apart. Each path through them is one variant.
import { positionOf, type Row, type Sample } from "./rows.js";
import { variety } from "./statistics.js";
import type { Case, Choice, Leaf, Part } from "./structure/parts.js";

export interface Variant {
  /** Such as "Type6FromClient". It is empty if the structure has no other variant. */
  readonly name: string;
  readonly match: readonly (readonly [field: Leaf, value: number | string])[];
  readonly isFromClient?: boolean;
  /** Its size is all that tells it from another: this one, or with `isOrMore` any greater. */
  readonly size?: { readonly bytes: number; readonly isOrMore: boolean };
  readonly parts: readonly Part[];
  readonly samples: readonly Sample[];
}

function valueName(value: number | string, isFirst: boolean): string {
  if (typeof value === "string")
    return value.replace(/\W/g, "_").replace(/^[a-z]|^/, (first) => first.toUpperCase() || "Command");
  return `${isFirst ? "Type" : "_"}${value < 256 ? value : `0x${value.toString(16)}`}`;
}

function narrowed(outer: Variant, { on }: Choice, { value, rows, isOrMore = false }: Case): Variant {
  const samples = rows.map(({ sample }) => sample);
  if (on === "direction")
    return { ...outer, samples, name: `${outer.name}From${value ? "Client" : "Server"}`, isFromClient: value === 1 };
  if (on !== "size")
    return {
      ...outer,
      samples,
      name: outer.name + valueName(value, !outer.name),
      match: [...outer.match, [on, value]],
    };
  const bytes = Math.min(...samples.map((sample) => sample.bytes.length));
  const name = `${outer.name.replace(/Size\d+OrMore$/, "")}Size${bytes}${isOrMore ? "OrMore" : ""}`;
  return { ...outer, samples, name, size: { bytes, isOrMore } };
}

/** After a part of varying size, the bytes that are left say nothing of the size of the message. */
function tellsMessagesApart({ on, cases }: Choice): boolean {
  const rows: Row[] = cases.flatMap((each) => each.rows);
  return (
    on !== "size" ||
    (positionOf(rows, 0) !== undefined && variety(rows, ({ sample, end }) => sample.bytes.length - end) === 1)
  );
}

export function variantsOf(parts: readonly Part[], samples: readonly Sample[]): Variant[] {
  const expand = (outer: Variant, inner: readonly Part[]): Variant[] => {
    const last = inner.at(-1);
    if (last?.part !== "choice" || !tellsMessagesApart(last)) return [{ ...outer, parts: [...outer.parts, ...inner] }];
    const shared = { ...outer, parts: [...outer.parts, ...inner.slice(0, -1)] };
    return last.cases.flatMap((each) => expand(narrowed(shared, last, each), each.parts));
  };
  return expand({ name: "", match: [], parts: [], samples }, parts);
}
