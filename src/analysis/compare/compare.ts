import { requestsAnsweredBy } from "../../schema/model.js";
import { buildTree, fieldsOf } from "../../schema/tree.js";
import { type Compared, Kind } from "./kind.js";
import type { Profile } from "./profile.js";

export interface Difference {
  readonly kind: "difference";
  readonly protocol: string;
  readonly role: string;
  readonly message: string;
  /** Either the side that alone has the message, or a field with the values of each side. */
  readonly only?: "first" | "second";
  readonly count?: number;
  readonly frame?: number;
  readonly field?: string;
  readonly first?: readonly (number | string)[];
  readonly second?: readonly (number | string)[];
  /** One side's messages are unknown, and were read as this one because they have its size and take its place. */
  readonly readAs?: boolean;
}

function areSame<Value>(a: ReadonlySet<Value>, b: ReadonlySet<Value>): boolean {
  return a.size === b.size && [...a].every((value) => b.has(value));
}

const about = ({ type, role, name }: Kind): Pick<Difference, "kind" | "protocol" | "role" | "message"> => ({
  kind: "difference",
  protocol: type.protocol.name,
  role,
  message: name,
});

function fieldDifferences(first: Kind, second: Kind, readAs?: boolean): Difference[] {
  const sorted = (values: ReadonlySet<Compared>): Compared[] => [...values].sort((x, y) => (x < y ? -1 : 1));
  return [...first.values].flatMap(([field, a]) => {
    const b = second.values.get(field) as Set<Compared>;
    const tooVaried = [first, second].filter((kind) => kind.isTooVaried(field)).length;
    if (areSame(a, b) || tooVaried >= (first.isOpaque(field) ? 1 : 2)) return [];
    return [{ ...about(first), field, first: sorted(a), second: sorted(b), readAs }];
  });
}

/** Decodes the examples of an unknown kind with a known message's layout, so that their fields can be compared. */
function reread({ role, frame, store, examples }: Kind, { type, name }: Kind): Kind {
  const kind = new Kind(role, type, name, frame, { digest: store.digest, charge: () => undefined });
  for (const example of examples) kind.add(fieldsOf(buildTree({ ...example, type }).nodes));
  return kind;
}

/** The unknown kind that most resembles a known one which its side lacks: a stand-in's attempt at that message. */
function lookalike(known: Kind, candidates: ReadonlySet<Kind>): Kind | undefined {
  const { type, role } = known;
  const ids = Object.entries(type.schema.match ?? {});
  const isAnswer = requestsAnsweredBy(type).length > 0;
  const sharedIds = ({ values }: Kind): number => ids.filter(([name, value]) => values.get(name)?.has(value)).length;
  const fitting = [...candidates].filter(
    (each) =>
      each.type.isUnknown && each.type.protocol === type.protocol && each.role === role && each.examples.length > 0,
  );
  const hasItsSize = ({ examples: [{ end, missing }] }: Kind): boolean => end + missing === type.size;
  return fitting
    .filter(
      (each) =>
        (hasItsSize(each) && (sharedIds(each) > 0 || isAnswer)) || (isAnswer && sharedIds(each) > 0 && each.count > 1),
    )
    .sort(
      (a, b) => Number(hasItsSize(b)) - Number(hasItsSize(a)) || sharedIds(b) - sharedIds(a) || b.count - a.count,
    )[0];
}

export function compareProfiles(first: Profile, second: Profile): Difference[] {
  const differences = [...first.kinds].flatMap(([key, kind]) => {
    const other = second.kinds.get(key);
    return other ? fieldDifferences(kind, other) : [];
  });
  const [onlyFirst, onlySecond] = [
    [first, second],
    [second, first],
  ].map(([own, other]) => new Set([...own.kinds].filter(([key]) => !other.kinds.has(key)).map(([, kind]) => kind)));
  for (const [own, other] of [
    [onlyFirst, onlySecond],
    [onlySecond, onlyFirst],
  ]) {
    for (const known of own) {
      const attempt = known.type.isUnknown ? undefined : lookalike(known, other);
      if (!attempt) continue;
      own.delete(known);
      other.delete(attempt);
      const pair: [Kind, Kind] = own === onlyFirst ? [known, reread(attempt, known)] : [reread(attempt, known), known];
      differences.push(...fieldDifferences(...pair, true));
    }
  }
  for (const [name, digests] of first.files) {
    const others = second.files.get(name);
    const chunk = [...first.kinds.values()].find(({ type }) =>
      type.protocol.transfers.some((each) => each.name === name && (type === each.chunk || type === each.variant)),
    );
    // A file made anew for each session, such as a random map, is marked volatile.
    const isVolatile = chunk?.type.body.some(({ shape, schema }) => shape === "bytes" && schema.volatile);
    if (!chunk || !others || isVolatile || areSame(digests, others)) continue;
    const short = (all: Set<string>): string[] => [...all].map((digest) => digest.slice(0, 12));
    differences.push({ ...about(chunk), field: `${name} (SHA-256)`, first: short(digests), second: short(others) });
  }
  const alone = (kinds: Set<Kind>, only: "first" | "second"): Difference[] =>
    [...kinds].map((kind) => ({ ...about(kind), only, count: kind.count, frame: kind.frame }));
  return [...differences, ...alone(onlyFirst, "first"), ...alone(onlySecond, "second")];
}
