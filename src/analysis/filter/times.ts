// Times in a filter: those that Wireshark takes, and those copied from the timeline.
import type { Timestamp } from "../../capture/frame.js";
import type { Order } from "./literals.js";
import { refuse, type Token } from "./tokens.js";
import { compareScalars } from "./values.js";

export const SECOND = 1_000_000_000n;
const MILLISECOND = 1_000_000n;
const DAY_MS = 86_400_000;
/** A time of day this long before the capture's first frame is still on that day, and not on the next. */
const LOOK_BACK_MS = 6 * 3_600_000;
/** A number of seconds past this, in 1973, counts from 1970 and not from the start of the capture. */
export const EARLIEST_EPOCH = 1e8;
/** The timeline shows this many decimals, so a time copied from it stands for a whole microsecond. */
const SHOWN_DECIMALS = 6;

const DECIMAL = /^(-?)(?=\.?\d)(\d*)(?:\.(\d*))?$/;
const TIME_OF_DAY = /^(\d\d?):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)? ?(Z|UTC)?$/i;
const HAS_ZONE = /(Z|UTC|GMT|:\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?)$/i;

/** How a filter's times are tied to a capture and to its timeline. */
export interface TimeContext {
  /** The time of the capture's first frame. */
  start(): Timestamp | null | undefined;
  /** The timeline's times, by tshark's letters for -t. The default is "u": the time of day in UTC. */
  readonly timeFormat?: string;
}

export function nanosOf({ seconds, nanos }: Pick<Timestamp, "seconds" | "nanos">): bigint {
  return BigInt(seconds) * SECOND + BigInt(nanos);
}

const fractionNanos = (digits: string): bigint => BigInt(digits.padEnd(9, "0").slice(0, 9));
/** The nanoseconds that the last of so many decimals stands for. */
const unitOf = (decimals: number): bigint => 10n ** BigInt(Math.max(0, 9 - decimals));

/** A literal that stands for a span, as a time with its last digits cut off does, equals every time in it. */
function spanOrder(value: bigint, from: bigint, length: bigint): number {
  return value < from ? -1 : value < from + length ? 0 : 1;
}

/** For a span of time, or seconds since 1970. */
export function secondsOrder(token: Token, { timeFormat = "u" }: TimeContext): Order {
  const [, minus, whole, fraction = ""] = DECIMAL.exec(token.text) ?? refuse(token, "a number of seconds");
  const nanos = (BigInt(whole) * SECOND + fractionNanos(fraction)) * (minus ? -1n : 1n);
  const isCopied = /^[red]/.test(timeFormat) && fraction.length === SHOWN_DECIMALS;
  if (isCopied) return (value: bigint) => spanOrder(value, nanos, unitOf(SHOWN_DECIMALS));
  return (value: bigint) => compareScalars(value, nanos);
}

/** Milliseconds since 1970 of the first such time of day in the capture. */
function occurrence(start: Timestamp, [hours, minutes, seconds]: readonly number[], isLocal: boolean): number {
  const earliest = 1000 * start.seconds - LOOK_BACK_MS;
  const onDayOf = (ms: number): number =>
    new Date(ms)[isLocal ? "setHours" : "setUTCHours"](hours, minutes, seconds, 0);
  return onDayOf(earliest) >= earliest ? onDayOf(earliest) : onDayOf(earliest + DAY_MS);
}

function timeOfDayOrder(token: Token, match: RegExpExecArray, context: TimeContext): Order {
  const [, hours, minutes, seconds, fraction = "", zone] = match;
  if (Number(hours) > 23) refuse(token, "a time of day");
  const isLocal = !zone && context.timeFormat?.startsWith("a") === true;
  const length = seconds === undefined ? 60n * SECOND : unitOf(fraction.length);
  let from: bigint | undefined;
  return (value: bigint) => {
    const start = context.start();
    if (!start) return Number.NaN;
    from ??=
      BigInt(occurrence(start, [hours, minutes, seconds ?? 0].map(Number), isLocal)) * MILLISECOND +
      fractionNanos(fraction);
    return spanOrder(value, from, length);
  };
}

/** As in Wireshark, a date without a zone is local, unless the timeline is asked to show dates in UTC. */
function dateOrder(token: Token, { timeFormat = "u" }: TimeContext): Order {
  const fraction = /(?<=:\d\d\.)\d+/.exec(token.text)?.[0] ?? "";
  const text = token.text.replace(/(?<=:\d\d)\.\d+/, "").replace(/^(\d{4}-\d\d-\d\d)$/, "$1 00:00");
  const zone = timeFormat === "ud" && !HAS_ZONE.test(text) ? "Z" : "";
  const ms = /\d{4}/.test(text) ? Date.parse(text + zone) : Number.NaN;
  if (Number.isNaN(ms)) refuse(token, 'a time such as "16:31:05" or "2027-01-02 16:31:05Z"');
  const from = BigInt(ms) * MILLISECOND + fractionNanos(fraction);
  const isCopied = /^[au]d$/.test(timeFormat) && fraction.length === SHOWN_DECIMALS;
  return (value: bigint) => spanOrder(value, from, isCopied ? unitOf(SHOWN_DECIMALS) : 1n);
}

export function timeOrder(token: Token, context: TimeContext): Order {
  const timeOfDay = TIME_OF_DAY.exec(token.text);
  if (timeOfDay) return timeOfDayOrder(token, timeOfDay, context);
  if (!DECIMAL.test(token.text)) return dateOrder(token, context);
  const order = secondsOrder(token, context) as (value: bigint) => number;
  if (context.timeFormat === "e" || Number(token.text) > EARLIEST_EPOCH) return order;
  if (context.timeFormat !== "r") refuse(token, "a time; for seconds, write frame.time_relative or frame.time_delta");
  return (value: bigint) => {
    const start = context.start();
    return start ? order(value - nanosOf(start)) : Number.NaN;
  };
}
