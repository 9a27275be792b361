// Writes a structure's parts in the schema language.
import type { ChecksumSchema, Endian, ExtentSchema, FieldSchema } from "../../../schema/types.js";
import type { FoundChecksum } from "../checksum.js";
import { reportOn, valuesText } from "../field-report.js";
import { type Glossary, nameOf } from "../glossary.js";
import { byteAt } from "../rows.js";
import { type Choice, cellsOf, type Leaf, type List, type Measured, type Part } from "../structure/parts.js";
import { textSize } from "../text.js";

const MAX_DOC_LENGTH = 100;
const SPACE = 32;

export interface Surroundings {
  readonly glossary: Glossary;
  /** The protocol's. */
  readonly endian: Endian;
  readonly clientRole: string;
  /** The bytes of a known header, which come before those that inference has seen. */
  readonly headerSize: number;
  /** The expression for the bytes that are left. Where a message's fields say where it ends, there is none. */
  readonly rest: string | undefined;
}

const plusText = (amount: number): string => (amount === 0 ? "" : amount > 0 ? ` + ${amount}` : ` - ${-amount}`);

/** Text that never changes has no size to show. If it has no room to spare either, it is more likely ended than in a buffer. */
export function endsWithItsNul(leaf: Leaf): boolean {
  const { form, extent } = leaf;
  if (form !== "text" || typeof extent !== "number" || extent % 8 === 0) return false;
  return cellsOf(leaf).every((cell) => textSize(cell, 0) === extent - 1 && byteAt(cell, extent - 1) === 0);
}

/** One writer serves one message, and keeps the names in it apart. */
export class FieldWriter {
  constructor(
    private readonly around: Surroundings,
    private readonly counts = new Map<string, number>(),
  ) {}

  fields(parts: readonly Part[]): FieldSchema[] {
    return parts.flatMap((part): FieldSchema | FieldSchema[] => {
      switch (part.part) {
        case "leaf":
          return this.leaf(part);
        case "list":
          return this.list(part);
        case "choice":
          return this.choice(part);
        case "sized":
          return {
            name: this.fresh("body"),
            type: "struct",
            size: this.measure(part.extent),
            fields: this.inside().fields(part.parts),
          };
        default: {
          const when = `${this.nameOf(part.mask)} & 0x${(1 << part.bit).toString(16)}`;
          return this.fields(part.parts).map((field) => ({ ...field, when }));
        }
      }
    });
  }

  /** For the fields of a struct that has a size: `rest` ends with that. */
  private inside(): FieldWriter {
    return new FieldWriter({ ...this.around, rest: "rest" }, this.counts);
  }

  private nameOf(leaf: Leaf): string {
    return nameOf(this.around.glossary.of(leaf));
  }

  private fresh(stem: string): string {
    const number = (this.counts.get(stem) ?? 0) + 1;
    this.counts.set(stem, number);
    return number === 1 ? stem : `${stem}${number}`;
  }

  private measure({ length, plus }: Measured): string {
    return this.nameOf(length) + plusText(plus);
  }

  private extent(leaf: Leaf): ExtentSchema | undefined {
    const { extent } = leaf;
    if (extent === "terminator" || endsWithItsNul(leaf)) return { until: 0 };
    if (extent === "word") return { until: SPACE, orEnd: true };
    return extent === "rest" ? this.around.rest : typeof extent === "number" ? extent : this.measure(extent);
  }

  private leaf(leaf: Leaf): FieldSchema {
    const entry = this.around.glossary.of(leaf);
    const { column, kind, claim, checksum } = entry;
    if (leaf.form === "padding") return { type: "padding", size: this.extent(leaf) };
    const report = reportOn(entry, column.cells);
    const doc = [report.tentative && "tentative", report.evidence ?? valuesText(report)].filter(Boolean).join(": ");
    const isInPart = checksum && checksum.bits < 8 * checksum.size;
    const rule = checksum && this.checksum(checksum);
    return {
      name: report.name,
      type: column.type,
      size: ["integer", "float", "address"].includes(leaf.form) ? undefined : this.extent(leaf),
      encoding: leaf.form === "wide-text" ? "utf16" : undefined,
      endian: this.endianOf(leaf),
      hex: (leaf.form === "integer" && (checksum !== undefined || claim?.meaning === "flags")) || undefined,
      checksum: isInPart ? undefined : rule,
      bits: isInPart
        ? [{ name: `${report.name}_sum`, mask: 2 ** checksum.bits - 1, hex: true, checksum: rule }]
        : undefined,
      volatile: kind === "counter" || kind === "tick" || undefined,
      doc: doc.replace(/[^ -~]/g, "?").slice(0, MAX_DOC_LENGTH) || undefined,
    };
  }

  private endianOf(leaf: Leaf): Endian | undefined {
    const own = leaf.form === "wide-text" ? "little" : (this.around.glossary.of(leaf).checksum?.endian ?? leaf.endian);
    return own === this.around.endian || leaf.extent === 1 ? undefined : own;
  }

  private checksum({ algorithm, from, spared, seed }: FoundChecksum): ChecksumSchema {
    const to = spared === "here" ? undefined : `packetSize${plusText(-spared)}`;
    return { algorithm, from: from + this.around.headerSize || undefined, to, seed };
  }

  private list({ extent, item }: List): FieldSchema {
    const name = this.fresh("items");
    if (typeof extent === "object" && "endTag" in extent) {
      // The last item is a bare tag.
      const [tag, ...others] = this.fields(item);
      const fields = [tag, { switch: tag.name, cases: { [extent.endTag]: [], default: others } }];
      return { name, type: "struct", count: { last: `${tag.name} == ${extent.endTag}` }, fields };
    }
    const fields = this.fields(item);
    if (extent === "rest") return this.listToEnd(name, item, fields);
    const count = "count" in extent ? this.nameOf(extent.count) : `${this.measure(extent)} / ${fixedSizeOf(item)}`;
    return { name, type: "struct", count, fields };
  }

  private listToEnd(name: string, item: readonly Part[], fields: FieldSchema[]): FieldSchema {
    const { rest } = this.around;
    if (rest === "rest") return { name, type: "struct", count: rest, fields };
    const list = { name, type: "struct", count: "rest", fields: this.inside().fields(item) };
    return { name: this.fresh("body"), type: "struct", size: rest, fields: [list] };
  }

  private choice({ on, cases, otherwise }: Choice): FieldSchema {
    const { rest, clientRole } = this.around;
    const subject = on === "direction" ? `sender == "${clientRole}" ? 1 : 0` : on === "size" ? rest : this.nameOf(on);
    const written = Object.fromEntries(
      cases.map(({ value, isOrMore, parts }) => [isOrMore ? "default" : value, this.fields(parts)]),
    );
    const size = otherwise ? this.measure(otherwise) : rest;
    if (size && on !== "direction") written.default ??= [{ name: this.fresh("unknown"), type: "bytes", size }];
    return { switch: subject, cases: written };
  }
}

/** Undefined unless all are fields of fixed size. */
export function fixedSizeOf(parts: readonly Part[]): number | undefined {
  const sizes = parts.map((part) =>
    part.part === "leaf" && typeof part.extent === "number" ? part.extent : Number.NaN,
  );
  const size = sizes.reduce((a, b) => a + b, 0);
  return Number.isNaN(size) ? undefined : size;
}

/**
 * Moves the fields of deep structs and cases into named types, which it adds to `types`. A schema file may nest only so
 * far, and a reader can follow less.
 */
export function flattened(
  fields: readonly FieldSchema[],
  stem: string,
  types: Record<string, FieldSchema[]>,
  depth = 0,
): FieldSchema[] {
  const named = (inner: readonly FieldSchema[]): string => {
    const name = `${stem}_part${Object.keys(types).length + 1}`;
    types[name] = [];
    types[name] = flattened(inner, stem, types);
    return name;
  };
  const isTooDeep = (inner: readonly FieldSchema[]): boolean =>
    depth > 0 && inner.some((each) => each.fields || each.cases);
  const caseOf = (inner: readonly FieldSchema[]): FieldSchema[] => {
    if (!isTooDeep(inner)) return flattened(inner, stem, types, depth + 1);
    const type = named(inner);
    return [{ name: type.slice(stem.length + 1), type }];
  };
  return fields.map((field) => {
    if (field.cases)
      return {
        ...field,
        cases: Object.fromEntries(Object.entries(field.cases).map(([value, inner]) => [value, caseOf(inner)])),
      };
    if (!field.fields) return field;
    if (isTooDeep(field.fields)) return { ...field, type: named(field.fields), fields: undefined };
    return { ...field, fields: flattened(field.fields, stem, types, depth + 1) };
  });
}
