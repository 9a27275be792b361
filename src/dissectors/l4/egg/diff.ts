import type { Ini, IniEntry, IniSection } from "../../../analysis/ini.js";
import { grouped } from "../../../schema/grouped.js";

/** What is held while two eggs are compared: sections, and the keys and unmatched lines of those that differ. */
const MAX_HELD = { lines: 10_000, characters: 1 << 20 };

export interface EggChange {
  readonly section: string | null;
  /** Absent where the change is to the section as a whole, or to a line that is not key=value. */
  readonly key?: string;
  readonly change: "changed" | "removed" | "added" | "reordered";
  readonly before?: string;
  readonly after?: string;
}

export class TooDifferentError extends Error {}

/** 0 is the first egg, and 1 the second. */
type Side = 0 | 1;
const SIDES: readonly Side[] = [0, 1];

class Budget {
  private lines = 0;
  private characters = 0;

  hold(text: string): void {
    this.lines++;
    this.characters += text.length;
    if (this.lines > MAX_HELD.lines || this.characters > MAX_HELD.characters)
      throw new TooDifferentError(
        `the eggs differ, but past the limit for listing how: ${MAX_HELD.lines.toLocaleString("en")} sections, keys and changed lines, or ${MAX_HELD.characters >> 20} MiB of them`,
      );
  }

  release(text: string): void {
    this.lines--;
    this.characters -= text.length;
  }
}

/** The values of one key, which may repeat. A value is forgotten as soon as the other egg has it too. */
class Values {
  private readonly counts = [0, 0];
  /** For each value, the egg that has it more often, and its places among that egg's values of the key. */
  private unmatched: Map<string, { side: Side; places: number[] }> | undefined;
  private hasMoved = false;

  add(side: Side, value: string, budget: Budget): void {
    const place = this.counts[side]++;
    this.unmatched ??= new Map();
    const waiting = this.unmatched.get(value) ?? { side, places: [] };
    if (waiting.side === side) {
      budget.hold(value);
      waiting.places.push(place);
      this.unmatched.set(value, waiting);
      return;
    }
    budget.release(value);
    if (waiting.places.shift() !== place) this.hasMoved = true;
    if (waiting.places.length === 0) this.unmatched.delete(value);
    if (this.unmatched.size === 0) this.unmatched = undefined;
  }

  changes(section: string | null, key: string | undefined): EggChange[] {
    if (!this.unmatched) return this.hasMoved ? [{ section, key, change: "reordered" }] : [];
    const [removed, added] = SIDES.map((side) => this.onlyIn(side));
    return Array.from({ length: Math.max(removed.length, added.length) }, (_, n) => ({
      section,
      key,
      change: n >= added.length ? "removed" : n >= removed.length ? "added" : "changed",
      before: removed[n],
      after: added[n],
    }));
  }

  private onlyIn(wanted: Side): string[] {
    return [...(this.unmatched ?? [])]
      .flatMap(([value, { side, places }]) => (side === wanted ? places.map((place) => ({ place, value })) : []))
      .sort((a, b) => a.place - b.place)
      .map(({ value }) => value);
  }
}

/** Whether the names that both have come in the same order. */
function keepsOrder<Key>(before: Iterable<Key>, after: Iterable<Key>): boolean {
  const [inBefore, inAfter] = [new Set(before), new Set(after)];
  const shared = [...inAfter].filter((key) => inBefore.has(key));
  return [...inBefore].filter((key) => inAfter.has(key)).every((key, index) => key === shared[index]);
}

function haveSameBytes(eggs: readonly Ini[], sections: readonly IniSection[]): boolean {
  const [a, b] = sections.map(({ first, last }, side) => eggs[side].bytes.subarray(first.start, last.end));
  return eggs[0].encoding === eggs[1].encoding && a.length === b.length && a.every((byte, at) => byte === b[at]);
}

/** Reads the two sections in step, so that little is held where they mostly agree. */
function diffSections(eggs: readonly Ini[], sections: readonly IniSection[], budget: Budget): EggChange[] {
  if (haveSameBytes(eggs, sections)) return [];
  const [{ name, lineCount }, other] = sections;
  const values = new Map<string | undefined, Values>();
  const keys = SIDES.map(() => new Set<string | undefined>());
  const add = (side: Side, entry: IniEntry): void => {
    const [key, value] = "key" in entry ? [entry.key, entry.value] : [undefined, entry.text];
    if (!values.has(key)) {
      budget.hold(key ?? "");
      values.set(key, new Values());
    }
    keys[side].add(key);
    values.get(key)?.add(side, value, budget);
  };
  const readers = SIDES.map((side) => eggs[side].entries(sections[side]));
  for (let left = Math.max(lineCount, other.lineCount); left > 0; left--) {
    for (const side of SIDES) {
      const { done, value } = readers[side].next();
      if (!done) add(side, value[0]);
    }
  }
  const changes = [...new Set([...keys[0], ...keys[1]])].flatMap((key) => values.get(key)?.changes(name, key) ?? []);
  return keepsOrder(keys[0], keys[1]) ? changes : [...changes, { section: name, change: "reordered" }];
}

/** Compares by section and key. A section name that repeats is compared occurrence by occurrence. */
export function diffEggs(first: Ini, second: Ini): EggChange[] {
  const budget = new Budget();
  const held = (section: IniSection): IniSection => {
    budget.hold(section.name ?? "");
    return section;
  };
  const [old, now] = [first, second].map((egg) => grouped(Array.from(egg.sections(), held), ({ name }) => name));
  const changes = [...new Set([...old.keys(), ...now.keys()])].flatMap((name) => {
    const length = Math.max(old.get(name)?.length ?? 0, now.get(name)?.length ?? 0);
    return Array.from({ length }, (_, n): EggChange[] => {
      const [before, after] = [old.get(name)?.[n], now.get(name)?.[n]];
      if (before && after) return diffSections([first, second], [before, after], budget);
      return [{ section: name, change: before ? "removed" : "added" }];
    }).flat();
  });
  return keepsOrder(old.keys(), now.keys()) ? changes : [...changes, { section: null, change: "reordered" }];
}
