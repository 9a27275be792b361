// What shows only between the two ends: a value that is sent back, and a counter that the other end acknowledges.
import { grouped } from "../../../schema/grouped.js";
import type { Sample } from "../rows.js";
import { best, share, spread, sum, variety } from "../statistics.js";
import { type Claim, percent } from "./claim.js";
import type { Column, Value } from "./column.js";

/** The comparison stops when one field has been seen this often. */
const MAX_MESSAGES = 600;
const MAX_REPLIES = 400;
const MAX_COUNTERS = 12;
const MIN_DISTINCT = 6;
/** An acknowledgement is at most this far behind. */
const WINDOW = 32;
const SURE_PAIRS = 20;

export interface Named {
  readonly column: Column;
  /** Such as "field at 4 of Type7". */
  readonly label: string;
}

interface Entry {
  readonly field: Named;
  readonly value: Value;
}

type Message = readonly [Sample, Entry[]];

/** Each message with its values of these fields, in capture order. */
function messagesOf(fields: readonly Named[]): Message[] {
  const lastId = Math.min(
    ...fields.map(({ column }) => column.cells[MAX_MESSAGES]?.sample.id ?? Number.POSITIVE_INFINITY),
  );
  const entries = fields.flatMap((field) =>
    field.column.cells
      .filter(({ sample }) => (sample.id ?? 0) <= lastId)
      .map((cell) => ({ field, sample: cell.sample, value: field.column.valueOf(cell) })),
  );
  return [...grouped(entries, ({ sample }) => sample)].sort(([a], [b]) => (a.id ?? 0) - (b.id ?? 0));
}

/** `fields` vary, and stand at most once in a message. */
export function echoClaims(fields: readonly Named[]): Map<Column, Claim> {
  const messages = messagesOf(fields);
  const byId = new Map(messages.map(([{ id }, entries]) => [id, entries]));
  const replies = spread(
    messages.filter(([{ answers }]) => answers !== undefined && byId.has(answers)),
    MAX_REPLIES,
  );
  const claims = new Map<Column, Claim>();
  const answered = replies.flatMap(([sample, entries]) => entries.map((entry) => ({ ...entry, sample })));
  for (const [field, all] of grouped(answered, (entry) => entry.field)) {
    // Where both ends send the field, only one of them echoes it.
    for (const own of grouped(all, ({ sample }) => sample.isFromClient).values()) {
      const matches = own.flatMap(({ sample, value }) =>
        (byId.get(sample.answers) as Entry[]).filter((entry) => entry.value === value),
      );
      const [source, same] =
        best(
          grouped(matches, (entry) => entry.field),
          ([, { length }]) => length,
        ) ?? [];
      if (!source || !same || same.length < 0.9 * own.length || variety(same, ({ value }) => value) < MIN_DISTINCT)
        continue;
      const what = source === field ? "the same field" : `the ${source.label}`;
      const evidence = `repeats ${what} from the other end's last message, in ${same.length} of ${own.length} replies`;
      claims.set(field.column, { meaning: "echo", evidence, isTentative: same.length < SURE_PAIRS });
    }
  }
  return claims;
}

/** For each message with `ack`: how far that is behind the latest `counter` that its sender was sent. */
function lagsOf(messages: readonly Message[], ack: Named, counter: Named): number[] {
  const latest = new Map<string, number>();
  const lags: number[] = [];
  for (const [{ sender, receiver }, entries] of messages) {
    for (const { field, value } of entries) {
      const received = field === ack ? latest.get(`${receiver} ${sender}`) : undefined;
      if (received !== undefined) lags.push(ack.column.distance(value as number, received));
      if (field === counter) latest.set(`${sender} ${receiver}`, value as number);
    }
  }
  return lags;
}

/** `rising` are the fields that count up. An acknowledgement keeps up with the other end's counter, and never passes it by more than 1. */
export function sequenceClaims(rising: readonly Named[]): Map<Column, Claim> {
  const fields = rising.toSorted((a, b) => b.column.count - a.column.count).slice(0, MAX_COUNTERS);
  const messages = messagesOf(fields);
  const regularity = new Map(fields.map((field) => [field, share(field.column.steps, ({ change }) => change === 1)]));
  const counters = fields.filter((field) => (regularity.get(field) as number) >= 0.7);
  const claims = new Map<Column, Claim>();
  for (const ack of fields) {
    // Of two numbers that run side by side, the steadier is the one that is acknowledged.
    const steadier = counters.filter(
      (counter) => (regularity.get(counter) as number) >= (regularity.get(ack) as number),
    );
    const pairings = steadier
      .filter((counter) => counter !== ack)
      .map((counter) => ({ counter, lags: lagsOf(messages, ack, counter) }));
    const isClose = (lag: number): boolean => lag >= -1 && lag <= WINDOW;
    const fitting = pairings.filter(({ lags }) => lags.length >= 8 && share(lags, isClose) >= 0.95);
    const found = best(fitting, ({ lags }) => -sum(lags, (lag) => Math.min(WINDOW, Math.abs(lag))) / lags.length);
    if (!found || claims.has(ack.column)) continue;
    const { counter, lags } = found;
    const isTentative = lags.length < SURE_PAIRS || counters.includes(ack);
    const evidence = `keeps up with the other end's ${counter.label}, in ${percent(share(lags, isClose))} of ${lags.length} messages`;
    claims.set(ack.column, { meaning: "ack", evidence, isTentative });
    if (!claims.has(counter.column))
      claims.set(counter.column, { meaning: "sequence", evidence: `acknowledged by the ${ack.label}`, isTentative });
  }
  return claims;
}
