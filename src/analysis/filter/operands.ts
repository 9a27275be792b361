// What can be made of a field before it is tested: a slice, a function of it, or its bits under a mask.
import { joined } from "../../capture/joined.js";
import { cachedAddressBytes } from "./addresses.js";
import { FilterError } from "./errors.js";
import { bytesOf, numberOf } from "./literals.js";
import { refuse, type Token } from "./tokens.js";
import { derived, listOf, type Operand } from "./values.js";

const RANGE = /^(-?\w+)?(?:([:-])(-?\w+)?)?$/;

/** The start and end of a part of a value of this length. */
type Range = (length: number) => readonly [start: number, end: number];

/** A protocol's name stands for its bytes. */
export const searchable = (operand: Operand): Operand => operand.content?.() ?? operand;

function sequenceOf(operand: Operand, what: string, position: number): Operand {
  const source = operand.kind === "address" ? derived(operand, "bytes", cachedAddressBytes) : searchable(operand);
  if (source.kind === "text" || source.kind === "bytes") return source;
  throw new FilterError(`${what} works on text, bytes and addresses`, position);
}

/** `i`, `i:length`, `i-last`, `:length` or `i:`. A negative offset counts from the end. */
function rangeOf(text: string, token: Token): Range {
  const wrong = (): never => refuse(token, "a slice such as [0], [0:4] or [2-5]");
  const [, first, separator, second] = RANGE.exec(text.replaceAll(" ", "")) ?? wrong();
  const [from = 0, to] = [first, second].map((part) => (part ? Number(numberOf({ ...token, text: part })) : undefined));
  const isEmpty =
    separator === ":" ? to !== undefined && to <= 0 : separator && (to === undefined || (to >= 0 && to < from));
  if (isEmpty || !(first || second)) wrong();
  return (length) => {
    const start = from < 0 ? length + from : from;
    if (!separator) return [start, start + 1];
    if (to === undefined) return [start, length];
    return [start, separator === ":" ? start + to : (to < 0 ? length + to : to) + 1];
  };
}

const isNotEmpty = ({ length }: ArrayLike<unknown>): boolean => length > 0;

/** As in Wireshark, the slice of a value that is too short for it is empty. */
export function sliced(operand: Operand, token: Token): Operand {
  const source = sequenceOf(operand, "a slice", token.position);
  const ranges = token.text
    .slice(1, -1)
    .split(",")
    .map((text) => rangeOf(text, token));
  const spansIn = ({ length }: ArrayLike<unknown>): ReturnType<Range>[] => {
    const spans = ranges.map((range) => range(length));
    return spans.every(([start, end]) => start >= 0 && start < end && end <= length) ? spans : [];
  };
  const sliceText = (text: string): string => {
    const characters = [...text];
    return spansIn(characters)
      .flatMap((span) => characters.slice(...span))
      .join("");
  };
  const sliceBytes = (bytes: Uint8Array): Uint8Array => {
    const parts = spansIn(bytes).map((span) => bytes.subarray(...span));
    return parts.length === 1 ? parts[0] : joined(parts);
  };
  return {
    ...derived(source, source.kind, source.kind === "text" ? sliceText : sliceBytes),
    isTrue: isNotEmpty,
    isOneByte: /^\[-?\w+(:1)?\]$/.test(token.text),
  };
}

export function masked(operand: Operand, token: Token): Operand {
  if (operand.kind === "bytes") {
    const mask = bytesOf(token, operand);
    const and = (bytes: Uint8Array): Uint8Array => bytes.subarray(0, mask.length).map((byte, at) => byte & mask[at]);
    const isTrue = (bytes: Uint8Array): boolean => bytes.some(Boolean);
    return { ...derived(operand, "bytes", and), isTrue, isOneByte: operand.isOneByte };
  }
  const mask = operand.kind === "number" ? numberOf(token, operand.labels) : Number.NaN;
  if (!Number.isInteger(Number(mask))) throw new FilterError("& works on whole numbers and bytes", token.position);
  const [wide, narrow] = [BigInt(mask), Number(mask)];
  const fits32Bits = narrow === narrow >>> 0;
  const and = (value: number | bigint): number | bigint | undefined => {
    if (typeof value === "bigint") return value & wide;
    if (!Number.isInteger(value)) return undefined;
    return fits32Bits ? (value & narrow) >>> 0 : BigInt(value) & wide;
  };
  return { ...derived(operand, "number", and), labels: operand.labels, isTrue: Boolean };
}

function lengthOf(operand: Operand, position: number): Operand {
  if (operand.lacksLength) throw new FilterError(operand.lacksLength, position);
  return derived(sequenceOf(operand, "len()", position), "number", (value: string | Uint8Array) =>
    typeof value === "string" ? [...value].length : value.length,
  );
}

function recased(name: string, letters: RegExp, convert: (text: string) => string): FilterFunction {
  return (operand, position) => {
    if (operand.kind !== "text") throw new FilterError(`${name}() works on text`, position);
    return derived(operand, "text", (text: string) => text.replace(letters, convert));
  };
}

type FilterFunction = (argument: Operand, position: number) => Operand;

export const FUNCTIONS: ReadonlyMap<string, FilterFunction> = new Map<string, FilterFunction>([
  ["len", lengthOf],
  ["count", ({ read }) => ({ kind: "number", read: (event) => listOf(read(event)).length })],
  // As in Wireshark, only ASCII letters change.
  ["upper", recased("upper", /[a-z]+/g, (text) => text.toUpperCase())],
  ["lower", recased("lower", /[A-Z]+/g, (text) => text.toLowerCase())],
]);
