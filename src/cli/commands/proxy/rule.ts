// What the proxy's options do to a message that matches the filter.
import type { Message } from "../../../engine/events.js";
import type { Edit } from "../../../live/proxy/edit.js";
import { named, parseAssignments, parseFields, type Typed } from "../../../live/typed-values.js";
import { memoize } from "../../../schema/memoize.js";
import type { MessageType, Protocol } from "../../../schema/model.js";
import { asUsage, positive } from "../../live/options.js";
import { UsageError } from "../../status.js";

export const ruleOptions = {
  set: {
    type: "string",
    array: true,
    requiresArg: true,
    describe: "Give matching messages this FIELD=VALUE; repeatable",
  },
  sweep: {
    type: "string",
    requiresArg: true,
    describe: "FIELD=FIRST..LAST: give each matching message the next value",
  },
  drop: { type: "boolean", describe: "Drop matching messages" },
  delay: {
    type: "string",
    requiresArg: true,
    describe: "Hold matching messages back for this many seconds, or as in 250ms",
  },
} as const;

interface RuleArguments {
  readonly set?: readonly string[];
  readonly sweep?: string;
  readonly drop?: boolean;
  readonly delay?: string;
  readonly filter?: string;
}

export interface Rule {
  /** Undefined for a message that lacks the fields to be set. */
  editOf(message: Message): { readonly edit: Edit; readonly text: string } | undefined;
}

function secondsOf(delay: string): number {
  const [, number, unit] = /^(.*?)\s*(m?s)?$/.exec(delay) ?? [];
  return positive("delay", Number(number) / (unit === "ms" ? 1000 : 1));
}

/** Gives FIELD=FIRST, FIELD=FIRST+1 and so on, and starts again after LAST. */
function sweepOf(text: string): { readonly bounds: string[]; next(): string } {
  const [, field, ...range] = /^([^=]+)=(-?\w+)\.\.(-?\w+)$/.exec(text) ?? [];
  const [first, last] = range.map(Number);
  if (!Number.isSafeInteger(first) || !Number.isSafeInteger(last) || first > last)
    throw new UsageError(`--sweep ${text}: write FIELD=FIRST..LAST, such as state=0..9`);
  let count = 0;
  return {
    bounds: [`${field}=${first}`, `${field}=${last}`],
    next: () => `${field}=${first + (count++ % (last - first + 1))}`,
  };
}

/** A field may be written as in a filter, after its protocol's name. */
function valuesFor({ protocol, fields }: MessageType, words: readonly string[]): Typed | undefined {
  const prefix = `${protocol.name}.`;
  const typed = parseAssignments(words.map((word) => (word.startsWith(prefix) ? word.slice(prefix.length) : word)));
  return Object.keys(typed).every((name) => named(fields, name)) ? typed : undefined;
}

/** Refuses, before any traffic, values that no message could take. */
function checkValues(words: readonly string[], protocols: readonly Protocol[]): void {
  let refusal: unknown = new RangeError(`no message has ${words.length > 1 ? "all of these fields" : "such a field"}`);
  for (const type of protocols.flatMap(({ types }) => types)) {
    const typed = valuesFor(type, words);
    try {
      if (typed && parseFields(type.fields, typed)) return;
    } catch (error) {
      refusal = error;
    }
  }
  throw refusal;
}

/** Undefined if the options ask for no change. */
export function ruleOf(
  { set = [], sweep, drop, delay, filter }: RuleArguments,
  protocols: readonly Protocol[],
): Rule | undefined {
  const sweeping = sweep === undefined ? undefined : sweepOf(sweep);
  const seconds = delay === undefined ? undefined : secondsOf(delay);
  const samples = sweeping ? sweeping.bounds.map((bound) => [...set, bound]) : [set];
  const isSetting = samples[0].length > 0;
  if (drop && (isSetting || seconds)) throw new UsageError("--drop leaves nothing to set or delay");
  if (drop && filter === undefined) throw new UsageError("--drop needs -Y, to say which messages");
  if (!drop && !isSetting && !seconds) return undefined;
  if (isSetting) for (const words of samples) asUsage(`${words.join(" ")}: `, () => checkValues(words, protocols));
  const hasFields = memoize((type: MessageType) => valuesFor(type, samples[0]) !== undefined);

  return {
    editOf({ type }) {
      if (!hasFields(type)) return undefined;
      const words = sweeping ? [...set, sweeping.next()] : set;
      const deeds = [
        drop && "dropping it",
        isSetting && `setting ${words.join(" ")}`,
        seconds && `delaying it by ${seconds} s`,
      ];
      const edit = { drop, delay: seconds, set: isSetting ? valuesFor(type, words) : undefined };
      return { edit, text: deeds.filter(Boolean).join(" and ") };
    },
  };
}
