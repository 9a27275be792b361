// What a literal means depends on the kind of the field that it is compared with.
import { cachedAddressBytes, compareAddresses, hexPairs, parseAddressBytes } from "./addresses.js";
import { FilterError } from "./errors.js";
import { refuse, type Token } from "./tokens.js";
import { compareBytes, compareScalars, type Operand } from "./values.js";

/** Below 0 if a value is less than the literal, 0 if it is equal, and NaN if the two cannot be compared. */
export type Order = (value: never) => number;

const HEX_BYTES = /^[\da-f]{1,2}([:.-][\da-f]{1,2})*$|^([\da-f]{2}[:.-]?)+$/i;
const INTEGER = /^(0x[\da-f]+|0b[01]+|0o[0-7]+|\d+)$/i;
const DOTTED_NAME = /^[a-z]\w*(\.\w+)+$/i;

export function numberOf(token: Token, labels: Operand["labels"] = []): number | bigint {
  const { text } = token;
  const [, minus, digits] = /^(-?)(.*)$/s.exec(text) as RegExpExecArray;
  const spelled = /^0[0-7]+$/.test(digits) ? `0o${digits}` : digits;
  const value = /^[\d.]/.test(spelled) ? Number(spelled) : Number.NaN;
  const named =
    labels.find(([, label]) => label === text) ??
    labels.find(([, label]) => label.toLowerCase() === text.toLowerCase());
  if (named && (token.kind === "string" || Number.isNaN(value))) return named[0];
  if (/^(true|false)$/i.test(text)) return Number(text.length === 4);
  if (Number.isNaN(value)) {
    const names = [...new Set(labels.map(([, label]) => label))];
    refuse(token, names.length ? `a number, or one of ${names.join(", ")}` : "a number");
  }
  if (!Number.isSafeInteger(value) && INTEGER.test(spelled)) return minus ? -BigInt(spelled) : BigInt(spelled);
  return minus ? -value : value;
}

export function bytesOf(token: Token, { isOneByte }: Operand): Uint8Array {
  if (token.bytes) return token.bytes;
  const { text, position } = token;
  if (isOneByte && /^[1-9]\d$/.test(text))
    throw new FilterError(
      `Wireshark's versions read ${text} as hex or as decimal here; write 0x${text} or 0x${Number(text).toString(16)}`,
      position,
    );
  if (isOneByte && /^\d{3}$/.test(text) && numberOf(token) < 256) return Uint8Array.of(numberOf(token) as number);
  const hex = text.replace(/^(0x|:)/i, "");
  if (!HEX_BYTES.test(hex)) refuse(token, 'bytes such as 01:ff, or "text" in quotes');
  return hexPairs(hex.replace(/\b[\da-f]\b/gi, "0$&"));
}

export function textOf(token: Token, { namesakes = [] }: Operand): string {
  if (token.kind === "word" && namesakes.length > 0) refuse(token, "text in double quotes");
  // It may be a field of Wireshark's that podwire lacks, which must not pass for text.
  if (token.kind === "word" && DOTTED_NAME.test(token.text)) refuse(token, "a field; write text in double quotes");
  return token.text;
}

function addressOrder(token: Token): Order {
  const [text, prefix] = token.text.split("/");
  const address = parseAddressBytes(text) ?? refuse(token, "an IP address, a network or a node");
  const bits = prefix === undefined ? 8 * address.length : Number(/^\d+$/.exec(prefix) ?? Number.NaN);
  if (!(bits <= 8 * address.length)) refuse(token, "an IP address, a network or a node");
  return (value: string) => compareAddresses(cachedAddressBytes(value), address, bits);
}

/** For every kind but times, which have a file of their own. */
export function orderOf(token: Token, operand: Operand): Order {
  if (operand.kind === "address") return addressOrder(token);
  if (operand.kind === "bytes") {
    const bytes = bytesOf(token, operand);
    return (value: Uint8Array) => compareBytes(value, bytes);
  }
  const literal = operand.kind === "text" ? textOf(token, operand) : numberOf(token, operand.labels);
  return (value: typeof literal) => compareScalars(value, literal);
}
