import { type IniSection, LINE_END } from "../../../analysis/ini.js";
import { grouped } from "../../../schema/grouped.js";

export interface EggChange {
  readonly section: string | null;
  /** Absent where the change is to the section as a whole, or to a line that is not key=value. */
  readonly key?: string;
  readonly change: "changed" | "removed" | "added" | "reordered";
  readonly before?: string;
  readonly after?: string;
}

/** "CRLF", or "CR and LF" for a mix. */
export function lineEndsOf(text: string): string {
  const names = { "\r\n": "CRLF", "\r": "CR", "\n": "LF", "\0": "NUL" };
  return [...new Set(text.match(LINE_END))].map((end) => names[end as keyof typeof names]).join(" and ") || "no";
}

/** Whether the names that both have come in the same order. */
function keepsOrder<Key>(before: Key[], after: Key[]): boolean {
  const [inBefore, inAfter] = [new Set(before), new Set(after)];
  const shared = [...inAfter].filter((key) => inBefore.has(key));
  return [...inBefore].filter((key) => inAfter.has(key)).every((key, index) => key === shared[index]);
}

/** Compares the values of one key, which may repeat. */
function diffValues(section: string | null, key: string | undefined, before: string[], after: string[]): EggChange[] {
  const without = (values: string[], others: string[]): string[] => {
    const spare = grouped(others, (value) => value);
    return values.filter((value) => spare.get(value)?.pop() === undefined);
  };
  const [removed, added] = [without(before, after), without(after, before)];
  if (removed.length + added.length === 0) {
    return before.every((value, index) => value === after[index]) ? [] : [{ section, key, change: "reordered" }];
  }
  return Array.from({ length: Math.max(removed.length, added.length) }, (_, n) => ({
    section,
    key,
    change: n >= added.length ? "removed" : n >= removed.length ? "added" : "changed",
    before: removed[n],
    after: added[n],
  }));
}

function diffSection(name: string | null, before: IniSection | undefined, after: IniSection | undefined): EggChange[] {
  if (!before || !after) return [{ section: name, change: before ? "removed" : "added" }];
  const [old, now] = [before, after].map(({ entries }) =>
    grouped(entries, (entry) => ("key" in entry ? entry.key : undefined)),
  );
  const values = (entries: IniSection["entries"] = []): string[] =>
    entries.map((entry) => ("key" in entry ? entry.value : entry.text));
  const changes = [...new Set([...old.keys(), ...now.keys()])].flatMap((key) =>
    diffValues(name, key, values(old.get(key)), values(now.get(key))),
  );
  return keepsOrder([...old.keys()], [...now.keys()]) ? changes : [...changes, { section: name, change: "reordered" }];
}

/** Compares by section and key. A section name that repeats is compared occurrence by occurrence. */
export function diffEggs(before: readonly IniSection[], after: readonly IniSection[]): EggChange[] {
  const [old, now] = [before, after].map((sections) => grouped(sections, ({ name }) => name));
  const changes = [...new Set([...old.keys(), ...now.keys()])].flatMap((name) => {
    const length = Math.max(old.get(name)?.length ?? 0, now.get(name)?.length ?? 0);
    return Array.from({ length }, (_, n) => diffSection(name, old.get(name)?.[n], now.get(name)?.[n])).flat();
  });
  return keepsOrder([...old.keys()], [...now.keys()]) ? changes : [...changes, { section: null, change: "reordered" }];
}
