// Names every field of a protocol's structures, and says what each seems to be.
import { type FoundChecksum, findChecksum } from "./checksum.js";
import { type Behaviour, behaviourOf, dateClaim, positionClaim } from "./meanings/behaviour.js";
import type { Claim } from "./meanings/claim.js";
import { Column } from "./meanings/column.js";
import { echoClaims, type Named, sequenceClaims } from "./meanings/dialogue.js";
import type { KnownValues } from "./meanings/known-values.js";
import { positionOf } from "./rows.js";
import { share, variety } from "./statistics.js";
import { type Leaf, leavesOf } from "./structure/parts.js";
import type { Structure } from "./structure/structure.js";
import type { Variant } from "./variants.js";

/** The fields that are compared between the two ends. */
const MAX_COMPARED = 96;

export interface Entry extends Behaviour {
  readonly column: Column;
  claim?: Claim;
  checksum?: FoundChecksum;
  /** Added to a name that the message has already. */
  suffix: string;
}

/** In Wireshark a name has one type, so the name also says which sort of type it is. */
function stemOf({ column: { type }, kind, claim }: Entry): string {
  if (type === "f64" || type === "u64" || type === "i64")
    return { f64: "double", u64: "long", i64: "signed_long" }[type];
  const sort = type === "f32" ? "float" : type === "ipv4" ? "address" : /^[id]/.test(type) ? "signed" : type;
  if (sort === "text" && claim?.meaning === "type") return "command";
  if (sort === "float" && claim?.meaning === "position") return "position";
  if (!sort.startsWith("u")) return type === "decimal" ? "number" : sort;
  return claim && claim.meaning !== "position" ? claim.meaning : kind === "unsigned" ? "value" : kind;
}

/** A field's name ends in its offset, in the first message that has it. */
export const nameOf = (entry: Entry): string => `${stemOf(entry)}_${entry.column.start}${entry.suffix}`;

function checksumIn({ leaf, cells }: Column, { style }: Structure): FoundChecksum | undefined {
  if (leaf.checksum || leaf.form !== "integer" || leaf.role || (leaf.extent as number) > 4) return leaf.checksum;
  const size = leaf.extent as number;
  const isLast = cells.every(({ sample, end }) => end === sample.bytes.length);
  const offset = isLast ? -size : positionOf(cells, 0);
  if (offset === undefined || offset > 32) return undefined;
  return findChecksum(
    cells.map(({ sample }) => sample),
    { offset, size },
    style.endian,
  );
}

function checksumClaim({ algorithm, from, spared, bits, size }: FoundChecksum, count: number): Claim {
  const end = spared === "here" ? "here" : spared ? `${spared} before the end` : "the end";
  const part = bits < 8 * size ? ` in its low ${bits} bits` : "";
  return {
    meaning: "checksum",
    evidence: `${algorithm} from offset ${from} to ${end}${part}, right in all ${count} messages`,
  };
}

function ownClaim({ column, kind, checksum }: Entry, known: KnownValues | undefined): Claim | undefined {
  const { role, form } = column.leaf;
  if (checksum) return checksumClaim(checksum, column.count);
  // Two sizes fit a length or a count by chance, and so do the values of a few messages.
  const isTentative = column.count < 8 || (kind === "length" && new Set(column.values).size < 3);
  if (role) return { meaning: role.kind, evidence: role.evidence, isTentative };
  if (form === "padding") return { meaning: "padding", evidence: "fills up to an aligned place, or to the end" };
  if (form === "bytes") return undefined;
  const moves = kind === "float" || kind === "signed" || kind === "unsigned";
  return known?.claimFor(column) ?? dateClaim(column) ?? (moves ? positionClaim(column) : undefined);
}

export class Glossary {
  private readonly entries = new Map<Leaf, Entry>();

  /** The message that a field belongs to, unless several share it. */
  private readonly owners = new Map<Leaf, string | undefined>();

  constructor(
    found: readonly { readonly structure: Structure; readonly variants?: readonly Variant[] }[],
    known?: KnownValues,
  ) {
    const structures = found.map(({ structure }) => structure);
    for (const { name, parts } of found.flatMap(({ variants = [] }) => variants))
      for (const leaf of leavesOf(parts)) this.owners.set(leaf, this.owners.has(leaf) ? undefined : name);
    for (const structure of structures) this.add(structure, known);
    this.compareEnds();
    for (const structure of structures) this.makeNamesUnique(structure);
  }

  of(leaf: Leaf): Entry {
    return this.entries.get(leaf) as Entry;
  }

  private add(structure: Structure, known: KnownValues | undefined): void {
    const columns = [...leavesOf(structure.parts), ...structure.trailer].map((leaf) => new Column(leaf));
    const texts = columns.filter(({ leaf }) => leaf.form === "text" && typeof leaf.extent === "number");
    for (const column of columns) {
      const entry: Entry = { column, ...behaviourOf(column, texts), suffix: "" };
      if (entry.kind === "unsigned" || entry.kind === "signed" || column.leaf.checksum)
        entry.checksum = checksumIn(column, structure);
      entry.claim = ownClaim(entry, known);
      this.entries.set(column.leaf, entry);
    }
  }

  private compareEnds(): void {
    const isOpen = ({ column, kind, claim }: Entry): boolean =>
      kind !== "constant" &&
      kind !== "bytes" &&
      (!claim || claim.isTentative === true) &&
      column.count >= 8 &&
      variety(column.cells, ({ sample }) => sample) === column.count;
    const open = [...this.entries.values()].filter(isOpen).sort((a, b) => b.column.count - a.column.count);
    const fields = open.slice(0, MAX_COMPARED).map(({ column }): Named => {
      const owner = this.owners.get(column.leaf);
      return { column, label: `field at ${column.start}${owner ? ` of ${owner}` : ""}` };
    });
    const isRising = ({ column }: Named): boolean =>
      column.leaf.form === "integer" &&
      new Set(column.values).size > 4 &&
      share(column.steps, ({ change }) => change >= 0 && change < 64) >= 0.9;
    for (const [{ leaf }, claim] of [...sequenceClaims(fields.filter(isRising)), ...echoClaims(fields)])
      this.of(leaf).claim = claim;
  }

  /** Offsets differ within a message, except among the cases of a switch and the fields that bits let in. */
  private makeNamesUnique({ parts, trailer }: Structure): void {
    const visit = (list: Structure["parts"], taken: Set<string>, isOuter: boolean): void => {
      for (const part of list) {
        if (part.part === "leaf") {
          const entry = this.of(part);
          for (let n = 2; taken.has(nameOf(entry)); n++) entry.suffix = `_${n}`;
          taken.add(nameOf(entry));
        } else if (part.part === "choice") {
          for (const each of part.cases)
            visit(each.parts, isOuter && part.on !== "size" ? new Set(taken) : taken, isOuter);
        } else visit(part.part === "list" ? part.item : part.parts, taken, false);
      }
    };
    visit([...trailer, ...parts], new Set(), true);
  }
}
