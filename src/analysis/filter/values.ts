// The shapes of value that filters know. A wire type is one of these, so a new one changes nothing here.
import type { CaptureEvent } from "../../engine/events.js";

/**
 * | kind | its values |
 * |---|---|
 * | number | a number or a bigint |
 * | text | a string |
 * | bytes | a Uint8Array |
 * | address | an IPv4, IPv6 or 6-byte address, as the string that output shows |
 * | time, seconds | nanoseconds as a bigint: since 1970, or of a span |
 * | presence | anything; only whether it is there counts |
 */
export type Kind = "number" | "text" | "bytes" | "address" | "time" | "seconds" | "presence";

export type Scalar = number | bigint | string | Uint8Array | object;

/** A single value, several, or undefined where the event has none. */
export type Values = Scalar | readonly Scalar[] | undefined;

/** What can be tested: a field, or a slice or function of one. */
export interface Operand {
  readonly kind: Kind;
  readonly read: (event: CaptureEvent) => Values;
  /** The names of a number's values. */
  readonly labels?: readonly (readonly [value: number | bigint, label: string])[];
  /** Whether a value passes when the operand is written alone, with no comparison. Without this, any value does. */
  readonly isTrue?: (value: never) => boolean;
  /** It is a slice of one byte, which can be read as a number too. */
  readonly isOneByte?: boolean;
  /** The filter names of fields that share its name in the schema but have another type, such as `game.value_text`. */
  readonly namesakes?: readonly string[];
  /** Why `len` is refused, where Wireshark would give another length. */
  readonly lacksLength?: string;
  /** The bytes that a protocol's name stands for in a search, a slice or `len`. */
  readonly content?: () => Operand;
}

export interface FilterField extends Operand {
  /** It is read from a transfer, not from a message. */
  readonly isOfFile?: boolean;
  /** -e shows its numbers in hex, with this many digits. */
  readonly hexDigits?: number;
  /** What -e shows, if not `read`: its namesakes' values too. */
  readonly readColumn?: Operand["read"];
}

/** A field is made when it is first asked for. */
export type FieldEntry = readonly [name: string, make: () => FilterField];

export const PRESENT = 1;

export function listOf(values: Values): readonly Scalar[] {
  return Array.isArray(values) ? values : values === undefined ? [] : [values];
}

/** An operand whose values are worked out from another's. Those that give undefined are left out. */
export function derived(source: Operand, kind: Kind, convert: (value: never) => Scalar | undefined): Operand {
  const { read } = source;
  return {
    kind,
    read(event: CaptureEvent): Values {
      const values = read(event);
      if (Array.isArray(values)) return values.flatMap((value) => convert(value as never) ?? []);
      return values === undefined ? undefined : convert(values as never);
    },
  };
}

/** Below 0 if `a` is the less, 0 if they are equal, and NaN if either is NaN. */
export function compareScalars<Value extends number | bigint | string>(a: Value, b: Value): number {
  return a < b ? -1 : a > b ? 1 : a <= b ? 0 : Number.NaN;
}

export function compareBytes(a: Uint8Array, b: Uint8Array): number {
  const shared = Math.min(a.length, b.length);
  for (let at = 0; at < shared; at++) if (a[at] !== b[at]) return a[at] - b[at];
  return a.length - b.length;
}

export function containsBytes(bytes: Uint8Array, wanted: Uint8Array): boolean {
  const last = bytes.length - wanted.length;
  for (let at = bytes.indexOf(wanted[0]); at >= 0 && at <= last; at = bytes.indexOf(wanted[0], at + 1)) {
    let matched = 1;
    while (matched < wanted.length && wanted[matched] === bytes[at + matched]) matched++;
    if (matched === wanted.length) return true;
  }
  return false;
}
