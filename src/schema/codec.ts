import { compileDecoder, type Decode } from "./decoder.js";
import { bytesNeeded, fieldsIn } from "./expression.js";
import { generate, memoize } from "./generate.js";
import { type Expression, type Field, fieldAt, type MessageType, type Protocol } from "./model.js";
import { conditionsCode, fixedCode } from "./read-code.js";

/** The longest message of any protocol. */
const MAX_MESSAGE_SIZE = 1 << 20;

type Test = (bytes: Uint8Array, start: number, end: number) => boolean;

/** The evidence of a known message that at least 4 bytes identify. A lesser one, or a typical header, gives 1. */
export const DISTINCTIVE = 3;

export function weightOf({ conditions }: MessageType): number {
  const size = [...new Set(conditions.flatMap(fieldsIn))].reduce((sum, field) => sum + (field.width ?? 0), 0);
  return size >= 4 ? DISTINCTIVE : Math.min(size, 1);
}

function evidenceCode(type: MessageType): string {
  const { length } = type.protocol;
  const hasItsSize = length && type.size ? `${fixedCode(length)} === ${type.size}` : "true";
  return `(${hasItsSize} && ${conditionsCode(type.typical)} ? ${weightOf(type)} : 0)`;
}

/** What a valid header must meet. On a stream, its length must also be one that can be followed. */
export function framingRules({ where, length, headerSize, schema }: Protocol): readonly Expression[] {
  if (!length || !schema.on.tcp) return where;
  return [
    ...where,
    { op: ">=", left: length, right: { op: "number", value: headerSize } },
    { op: "<=", left: length, right: { op: "number", value: MAX_MESSAGE_SIZE } },
  ];
}

/** A protocol compiled for reading. */
export class Codec {
  readonly headerSize: number;
  readonly unknown: MessageType;
  /** The bytes it takes to tell all messages apart. */
  readonly probeSize: number;
  /** The header is there, and meets the protocol's constraints. */
  readonly isValid: Test;
  readonly isTypical: Test;
  /** How strongly a valid header speaks for a message starting there, from 0 to `DISTINCTIVE + 1`. */
  readonly evidenceAt: (bytes: Uint8Array, start: number, end: number) => number;
  /** A datagram shows by its content that it is this protocol. */
  readonly hasSignature: Test;
  /** The length that a valid header gives for its message. */
  readonly lengthAt: (bytes: Uint8Array, start: number) => number;
  readonly identify: (bytes: Uint8Array, start: number, end: number) => MessageType;
  private readonly decoders: (Decode | undefined)[];

  constructor(readonly protocol: Protocol) {
    const { headerSize, length, messages, typical } = protocol;
    this.headerSize = headerSize;
    this.unknown = messages[messages.length - 1];
    this.probeSize = Math.max(
      headerSize,
      bytesNeeded(messages.flatMap((type) => [...type.conditions, ...type.typical])),
    );
    this.isValid = generate("b, s, e", `return e - s >= ${headerSize} && ${conditionsCode(framingRules(protocol))};`);
    this.isTypical = generate("b, s, e", `return ${typical.length ? conditionsCode(typical) : "false"};`);
    const signatures = protocol.signatures.map((signature) => `(${conditionsCode([signature])}) || `);
    this.hasSignature = generate("b, s, e", `return ${signatures.join("")}false;`);
    this.lengthAt = generate("b, s", `return ${length ? fixedCode(length) : "0"};`);
    const choices = messages.map((type) => `if (${conditionsCode(type.conditions)}) return types[${type.index}];`);
    this.identify = generate("b, s, e", choices.join("\n"), { types: messages });
    const evidence = messages.map(
      (type) => `if (${conditionsCode(type.conditions)}) return header + ${evidenceCode(type)};`,
    );
    this.evidenceAt = generate("b, s, e", `const header = +isTypical(b, s, e);\n${evidence.join("\n")}`, {
      isTypical: this.isTypical,
    });
    this.decoders = messages.map(() => undefined);
  }

  decoderOf(type: MessageType): Decode {
    let decode = this.decoders[type.index];
    if (!decode) {
      decode = compileDecoder(type);
      this.decoders[type.index] = decode;
    }
    return decode;
  }
}

export const codecOf = memoize((protocol: Protocol) => new Codec(protocol));

export type FieldReader = (bytes: Uint8Array, start: number) => number;

/** Reads one integer at a fixed place, for code that routes a message without decoding it. */
export function readerOf(fields: readonly Field[], path: string): FieldReader {
  return generate("b, s", `return ${fixedCode({ op: "field", field: fieldAt(fields, path) })};`);
}
