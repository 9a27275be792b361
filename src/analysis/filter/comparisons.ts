// Turns a literal into a test of one value, according to the kind of the field it is compared with.
import type { Value } from "../../schema/model.js";
import { FilterError, type FilterField } from "./fields.js";
import type { Token } from "./tokens.js";

/** Below 0 if a value is less than the literal, 0 if it is equal, and NaN if the two cannot be compared. */
export type Order = (value: Value) => number;
export type Test = (value: Value) => boolean;

const HEX_BYTES = /^[\da-f]{2}([:.-]?[\da-f]{2})*$/i;

function refuse(token: Token, expected: string): never {
  throw new FilterError(
    `${token.kind === "string" ? JSON.stringify(token.text) : token.text} is not ${expected}`,
    token.position,
  );
}

export function numberOf(token: Token, { fields = [] }: FilterField): number | bigint {
  const { text } = token;
  const names = fields.flatMap((field) => Object.entries(field.enum ?? {}));
  const named =
    names.find(([, name]) => name === text) ?? names.find(([, name]) => name.toLowerCase() === text.toLowerCase());
  if (named) return Number(named[0]);
  if (/^(true|false)$/i.test(text)) return Number(text.length === 4);
  const [, minus, digits] = /^(-?)(.*)$/s.exec(text) as RegExpExecArray;
  const spelled = /^0[0-7]+$/.test(digits) ? `0o${digits}` : digits;
  const value = /^[\d.]/.test(spelled) ? Number(spelled) : Number.NaN;
  if (Number.isNaN(value))
    refuse(
      token,
      names.length ? `a number, or one of ${[...new Set(names.map(([, name]) => name))].join(", ")}` : "a number",
    );
  const isHuge = !Number.isSafeInteger(value) && /^(0x[\da-f]+|\d+)$/i.test(spelled);
  return isHuge ? BigInt(spelled) * (minus ? -1n : 1n) : minus ? -value : value;
}

function bytesOf(token: Token): Uint8Array {
  if (token.bytes) return token.bytes;
  const hex = token.text.replace(/^0x/i, "");
  if (!HEX_BYTES.test(hex)) refuse(token, 'bytes such as 01:ff, or "text" in quotes');
  return Uint8Array.from(hex.match(/[\da-f]{2}/gi) ?? [], (pair) => Number.parseInt(pair, 16));
}

/** As in Wireshark, a time is local unless it ends in Z, UTC or an offset. */
function timeOf(token: Token): number {
  const fraction = /(?<=:\d\d)\.\d+/.exec(token.text)?.[0] ?? "";
  const text = token.text.replace(fraction, "").replace(/^(\d{4}-\d\d-\d\d)$/, "$1 00:00");
  const milliseconds = /\d{4}/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(milliseconds)
    ? refuse(token, 'a time such as "2027-01-02 16:31:05Z"')
    : milliseconds / 1000 + Number(`0${fraction}`);
}

function ipv4Number(text: string): number {
  return /^\d+(\.\d+){3}$/.test(text) && text.split(".").every((part) => Number(part) < 256)
    ? text.split(".").reduce((sum, part) => sum * 256 + Number(part), 0)
    : Number.NaN;
}

function addressOrder(token: Token): Order {
  const [address, prefix = "32"] = token.text.toLowerCase().split("/");
  const number = ipv4Number(address);
  if (!Number.isNaN(number) && /^\d+$/.test(prefix) && Number(prefix) <= 32) {
    const block = 2 ** (32 - Number(prefix));
    // The same few addresses come again and again.
    const orders = new Map<Value, number>();
    return (value) => {
      if (orders.size > 1024) orders.clear();
      if (!orders.has(value))
        orders.set(value, Math.floor(ipv4Number(value as string) / block) - Math.floor(number / block));
      return orders.get(value) as number;
    };
  }
  const isNode = HEX_BYTES.test(address) && address.replace(/\W/g, "").length === 12;
  const url = `http://[${address}]`;
  if (token.text.includes("/") || !(isNode || URL.canParse(url)))
    refuse(token, "an IP address, an IPv4 network or a node");
  const canonical = isNode
    ? address.replace(/\W/g, "").replace(/(..)(?!$)/g, "$1:")
    : new URL(url).hostname.slice(1, -1);
  return (value) => (value === canonical ? 0 : (value as string) < canonical ? -1 : 1);
}

export function orderOf(token: Token, field: FilterField): Order {
  if (field.kind === "address") return addressOrder(token);
  if (field.kind === "presence")
    throw new FilterError("this field has no value; write its name alone to test for it", token.position);
  if (field.kind === "bytes") {
    const bytes = bytesOf(token);
    return (value) => {
      const own = value as Uint8Array;
      const at = bytes.findIndex((byte, index) => byte !== own[index]);
      return at < 0 ? own.length - bytes.length : (own[at] ?? -1) - bytes[at];
    };
  }
  const literal = field.kind === "text" ? token.text : field.kind === "time" ? timeOf(token) : numberOf(token, field);
  return (value) =>
    (value as number) < (literal as number)
      ? -1
      : (value as number) > (literal as number)
        ? 1
        : Number.isNaN(value)
          ? Number.NaN
          : 0;
}

export function containsTest(token: Token, field: FilterField): Test {
  if (field.kind === "text") return (value) => (value as string).includes(token.text);
  if (field.kind !== "bytes") throw new FilterError("contains works on text and bytes", token.position);
  const wanted = bytesOf(token);
  return (value) => {
    const bytes = value as Uint8Array;
    for (let at = bytes.indexOf(wanted[0]); at >= 0; at = bytes.indexOf(wanted[0], at + 1)) {
      if (wanted.every((byte, index) => byte === bytes[at + index])) return true;
    }
    return wanted.length === 0;
  };
}

function latin1(bytes: Uint8Array): string {
  let text = "";
  for (const byte of bytes) text += String.fromCharCode(byte);
  return text;
}

/** Like Wireshark's, it ignores case unless it starts with (?-i). */
export function matchesTest(token: Token, { kind }: FilterField): Test {
  if (kind !== "text" && kind !== "bytes") throw new FilterError("matches works on text and bytes", token.position);
  const source = kind === "bytes" && token.bytes ? latin1(token.bytes) : token.text;
  try {
    const pattern = new RegExp(source.replace(/^\(\?-?i\)/, ""), source.startsWith("(?-i)") ? "" : "i");
    return (value) => pattern.test(kind === "text" ? (value as string) : latin1(value as Uint8Array));
  } catch {
    return refuse(token, "a regular expression");
  }
}
