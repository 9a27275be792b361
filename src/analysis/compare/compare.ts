import { NO_CONTEXT } from "../../schema/model.js";
import { buildTree, fieldsOf } from "../../schema/tree.js";
import { Kind, type Profile } from "./profile.js";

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

const about = ({ type, role, name }: Kind): Pick<Difference, "kind" | "protocol" | "role" | "message"> => ({
  kind: "difference",
  protocol: type.protocol.name,
  role,
  message: name,
});

function fieldDifferences(first: Kind, second: Kind, readAs?: boolean): Difference[] {
  return [...first.values].flatMap(([field, a]) => {
    const b = second.values.get(field) as Set<string>;
    const isSame = a.size === b.size && [...a].every((value) => b.has(value));
    // An unknown body may hold clocks and counters, so only a constant one says anything.
    const isOpaque = first.type.isUnknown && field === first.type.body[0].name && (a.size > 1 || b.size > 1);
    if (isSame || isOpaque || (first.isTooVaried(field) && second.isTooVaried(field))) return [];
    const isNumeric =
      first.type.fields.some(({ path, shape }) => path === field && ["integer", "bigint", "float"].includes(shape)) ||
      field.includes(".");
    const shown = (values: Set<string>): (number | string)[] =>
      [...values]
        .map((value) => (isNumeric && String(Number(value)) === value ? Number(value) : value))
        .sort((x, y) => (x < y ? -1 : 1));
    return [{ ...about(first), field, first: shown(a), second: shown(b), readAs }];
  });
}

function reread(unknown: Kind, { type, name }: Kind): Kind {
  const kind = new Kind(unknown.role, type, name, unknown.frame);
  for (const bytes of unknown.examples)
    kind.add(fieldsOf(buildTree({ type, bytes, start: 0, end: bytes.length, context: NO_CONTEXT, missing: 0 }).nodes));
  return kind;
}

/** The unknown kind that most resembles a known one which its side lacks: a stand-in's attempt at that message. */
function lookalike(known: Kind, candidates: ReadonlySet<Kind>): Kind | undefined {
  const { type, role } = known;
  const ids = Object.entries(type.schema.match ?? {});
  const isAnswer = type.protocol.messages.some(({ schema }) => schema.response === type.name);
  const sharedIds = ({ values }: Kind): number =>
    ids.filter(([name, value]) => values.get(name)?.has(String(value))).length;
  const fitting = [...candidates].filter(
    (each) =>
      each.type.isUnknown && each.type.protocol === type.protocol && each.role === role && each.examples.length > 0,
  );
  const hasItsSize = (each: Kind): boolean => each.examples[0].length === type.size;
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
      type.protocol.transfers.some((each) => each.name === name && each.chunk === type),
    );
    // A file made anew for each session, such as a random map, is marked volatile.
    const isVolatile = chunk?.type.body.some(({ shape, schema }) => shape === "bytes" && schema.volatile);
    if (
      !chunk ||
      !others ||
      isVolatile ||
      (digests.size === others.size && [...digests].every((digest) => others.has(digest)))
    )
      continue;
    const short = (all: Set<string>): string[] => [...all].map((digest) => digest.slice(0, 12));
    differences.push({ ...about(chunk), field: `${name} (SHA-256)`, first: short(digests), second: short(others) });
  }
  const alone = (kinds: Set<Kind>, only: "first" | "second"): Difference[] =>
    [...kinds].map((kind) => ({ ...about(kind), only, count: kind.count, frame: kind.frame }));
  return [...differences, ...alone(onlyFirst, "first"), ...alone(onlySecond, "second")];
}
