import { compileDecoder, type Decode } from "./decoder.js";
import { bytesNeeded } from "./expression.js";
import { generate, memoize } from "./generate.js";
import type { Expression, MessageType, Protocol } from "./model.js";
import { conditionsCode, fixedCode } from "./read-code.js";

/** The longest message of any protocol. */
export const MAX_MESSAGE_SIZE = 1 << 20;

type Test = (bytes: Uint8Array, start: number, end: number) => boolean;

/** A protocol compiled for reading. */
export class Codec {
  readonly headerSize: number;
  readonly unknown: MessageType;
  /** The bytes it takes to tell all messages apart. */
  readonly probeSize: number;
  /** The header is there, and meets the protocol's constraints. */
  readonly isValid: Test;
  readonly isTypical: Test;
  /** The length that a valid header gives for its message. */
  readonly lengthAt: (bytes: Uint8Array, start: number) => number;
  readonly identify: (bytes: Uint8Array, start: number, end: number) => MessageType;
  private readonly decoders: (Decode | undefined)[];

  constructor(readonly protocol: Protocol) {
    const { headerSize, length, messages, typical, where } = protocol;
    this.headerSize = headerSize;
    this.unknown = messages[messages.length - 1];
    this.probeSize = Math.max(headerSize, bytesNeeded(messages.flatMap((type) => type.conditions)));
    const isFramed = length && protocol.schema.on.tcp;
    const bounds: Expression[] = isFramed
      ? [
          { op: ">=", left: length, right: { op: "number", value: headerSize } },
          { op: "<=", left: length, right: { op: "number", value: MAX_MESSAGE_SIZE } },
        ]
      : [];
    this.isValid = generate("b, s, e", `return e - s >= ${headerSize} && ${conditionsCode([...where, ...bounds])};`);
    this.isTypical = generate("b, s, e", `return ${typical.length ? conditionsCode(typical) : "false"};`);
    this.lengthAt = generate("b, s", `return ${length ? fixedCode(length) : "0"};`);
    const choices = messages.map((type) => `if (${conditionsCode(type.conditions)}) return types[${type.index}];`);
    this.identify = generate("b, s, e", choices.join("\n"), { types: messages });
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
