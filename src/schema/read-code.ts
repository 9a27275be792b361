// Source code that reads one value from the bytes `b`.
import { formatIpv4, formatMac } from "../net/address.js";
import { bytesNeeded, toJavaScript } from "./expression.js";
import { type Expression, type Field, shiftOf } from "./model.js";
import { isInteger } from "./resolve-fields.js";
import { decodeText } from "./text.js";

const scratch = new DataView(new ArrayBuffer(8));

/** What the generated code calls. */
export const READ_SCOPE = {
  formatIpv4,
  formatMac,
  decodeText,
  copied(bytes: Uint8Array, at: number, size: number): DataView {
    for (let n = 0; n < size; n++) scratch.setUint8(n, bytes[at + n]);
    return scratch;
  },
  endOfText(bytes: Uint8Array, start: number, end: number): number {
    let at = start;
    while (at < end && bytes[at] !== 0) at++;
    return at;
  },
};

/** The DataView accessors of the numbers that are not plain integers. */
export const ACCESSORS = { f32: "Float32", f64: "Float64", u64: "BigUint64", i64: "BigInt64" } as const;

function integerCode(field: Field, at: string): string {
  const { type, width = 0, littleEndian, mask } = field;
  if (type === "mac") {
    const half = { ...field, type: "u24", width: 3, littleEndian: false } as const;
    return `(${integerCode(half, at)} * 0x1000000 + ${integerCode(half, `${at} + 3`)})`;
  }
  const bytes = Array.from({ length: width }, (_, n) => `b[${at} + ${n}] << ${8 * (littleEndian ? n : width - 1 - n)}`);
  const word = `(${bytes.join(" | ")})`;
  if (mask !== undefined) return `((${word} & ${mask}) >>> ${shiftOf(mask)})`;
  const spare = 32 - 8 * width;
  return type.startsWith("i") ? `(${word} << ${spare} >> ${spare})` : `(${word} >>> 0)`;
}

/** Reads a value that is not a struct. `size` matters only to bytes and text. */
export function valueCode(field: Field, at: string, size: string): string {
  if (isInteger(field)) return integerCode(field, at);
  switch (field.type) {
    case "ipv4":
      return `formatIpv4(b, ${at})`;
    case "mac":
      return `formatMac(b, ${at})`;
    case "bytes":
      return `b.subarray(${at}, ${at} + ${size})`;
    case "text": {
      // Text in a box of fixed size ends at its first NUL.
      const end = field.width === undefined ? `${at} + ${size}` : `endOfText(b, ${at}, ${at} + ${size})`;
      return `decodeText(b, ${at}, ${end}, ${JSON.stringify(field.encoding)})`;
    }
    default:
      return `copied(b, ${at}, ${field.width}).get${ACCESSORS[field.type as keyof typeof ACCESSORS]}(0, ${field.littleEndian})`;
  }
}

/** Evaluates an expression over fields at fixed places, in the message that starts at `s`. */
export function fixedCode(expression: Expression): string {
  return toJavaScript(expression, (field) => integerCode(field, `s + ${field.offset}`));
}

/** True if the message from `s` to `e` is long enough for all the conditions, and meets them. */
export function conditionsCode(conditions: readonly Expression[]): string {
  return [`e - s >= ${bytesNeeded(conditions)}`, ...conditions.map(fixedCode)].join(" && ");
}
