import { fieldsIn, fixedValue, nodesIn } from "./expression.js";
import { generate } from "./generate.js";
import { Constants, ExpressionCode } from "./js/expression-code.js";
import { findBytes, outcome, READ_SCOPE } from "./js/runtime.js";
import { compare, constant, TRUE } from "./lower/operations.js";
import { memoize } from "./memoize.js";
import {
  type Context,
  type Field,
  fieldAt,
  type MessageType,
  NO_CONTEXT,
  type Protocol,
  unknownType,
} from "./model.js";
import { compileSelector, type Decode, ProbeCode, type ProbeReader } from "./reader.js";
import { SlotCache } from "./slot-cache.js";
import type { Probe } from "./steps.js";

/** The longest message of any protocol. */
export const MAX_MESSAGE_SIZE = 1 << 20;
/** Answers of `Codec.frame`: the bytes so far do not show where the message ends, or no message starts there. */
export const [NEED_MORE, INVALID] = [0, -1];

/**
 * The score in `evidenceAt` of a known message that at least 4 bytes identify. One that fewer bytes identify scores 1,
 * and a typical header adds 1.
 */
export const DISTINCTIVE = 3;

/** The score of a message of this type, by how many bytes its conditions test. */
export function weightOf({ conditions }: MessageType): number {
  const nodes = conditions.flatMap(({ result }) => nodesIn(result));
  const peeks = new Map(nodes.flatMap((node) => (node.op === "peek" ? [[fixedValue(node.at), node.type.size]] : [])));
  const others = new Set(conditions.flatMap(({ result }) => fieldsIn(result)));
  const size = [...peeks.values()].reduce((sum, bytes) => sum + bytes, others.size);
  return size >= 4 ? DISTINCTIVE : Math.min(size, 1);
}

/** What a valid header must meet. On a stream, its length must also be one that can be followed. */
export function framingRules({ where, framing, headerSize, schema, own }: Protocol): readonly Probe[] {
  if (framing.kind !== "length" || !schema.on.tcp || own !== schema) return where;
  const bound = (op: ">=" | "<=", size: number): Probe => ({
    ...framing.length,
    result: compare(op, framing.length.result, constant(size)),
  });
  return [...where, bound(">=", Math.max(1, headerSize)), bound("<=", MAX_MESSAGE_SIZE)];
}

type HeaderReader<Result> = (bytes: Uint8Array, start: number, end: number, context?: Context) => Result;

function withDefaultContext<Result>(code: ProbeCode, body: string): HeaderReader<Result> {
  return code.compile(`c ??= ${code.constant(NO_CONTEXT)}; ${body}`) as HeaderReader<Result>;
}

/** A protocol compiled for finding its messages and telling them apart. */
export class Codec {
  readonly headerSize: number;
  readonly unknown: MessageType;
  /** The bytes it takes to tell all messages apart by their fields at fixed places. */
  readonly probeSize: number;
  /** The header is there, and meets the protocol's constraints. */
  readonly isValid: HeaderReader<boolean>;
  /** False if the schema does not say what is typical. */
  readonly isTypical: HeaderReader<boolean>;
  readonly identify: HeaderReader<MessageType>;
  /** The length that a header gives for its message: NaN if it is cut, and 0 if the protocol has no length field. */
  readonly lengthAt: HeaderReader<number>;
  /**
   * The size of the message at `start` of a datagram, which by a length field may reach past `end`. It is 0 where nothing
   * says, and the message then takes all that is left.
   */
  readonly sizeAt: ProbeReader<number>;
  /** The protocol's, kept here because it is asked for with every message. */
  readonly framingKind: Protocol["framing"]["kind"];
  private weigh: HeaderReader<number> | undefined = undefined;

  constructor(readonly protocol: Protocol) {
    const { headerSize, framing, messages, typical } = protocol;
    const code = new ProbeCode(protocol);
    this.headerSize = headerSize;
    this.unknown = unknownType(protocol);
    this.probeSize = Math.max(
      headerSize,
      ...messages.flatMap((type) => [...type.conditions, ...type.typical].map(({ size }) => size)),
    );
    const hasHeader: Probe = { size: headerSize, steps: [], result: TRUE };
    const isValid = code.allHold([hasHeader, ...framingRules(protocol)]);
    this.isValid = withDefaultContext(code, `return ${isValid};`);
    this.isTypical = withDefaultContext(code, `return ${typical.length > 0} && ${code.allHold(typical)};`);
    this.lengthAt = withDefaultContext(
      code,
      `return ${framing.kind === "length" ? code.value(framing.length, "NaN") : 0};`,
    );
    const choices = messages.map((type) => `if (${code.allHold(type.conditions)}) return ${code.constant(type)};`);
    this.identify = withDefaultContext(code, choices.join("\n"));
    this.framingKind = framing.kind;
    this.sizeAt = this.measurer(code, isValid);
  }

  private measurer(code: ProbeCode, isValid: string): ProbeReader<number> {
    const { framing } = this.protocol;
    switch (framing.kind) {
      case "whole":
        return () => 0;
      case "length":
        return code.compile(
          `const size = ${isValid} ? ${code.value(framing.length, "0")} : 0; return size >= ${this.headerSize} ? size : 0;`,
        );
      case "terminator":
        return (bytes, start, end) => {
          const at = findBytes(bytes, start, end, framing.terminator);
          return at < 0 ? 0 : at + framing.terminator.length - start;
        };
      case "layout":
        return (bytes, start, end, context) =>
          layoutSize(this.identify(bytes, start, end, context), bytes, start, end, context);
    }
  }

  /** How strongly a valid header speaks for a message starting there, from 0 to `DISTINCTIVE + 1`. */
  evidenceAt(bytes: Uint8Array, start: number, end: number, context?: Context): number {
    this.weigh ??= compileEvidence(this.protocol);
    return Number(this.isTypical(bytes, start, end, context)) + this.weigh(bytes, start, end, context);
  }

  /**
   * The length of the message at `start` of a stream, or NEED_MORE, or INVALID. A length field can give one that
   * reaches past `end`. An earlier call that needed more has seen the first `seen` bytes.
   */
  frame(bytes: Uint8Array, start: number, end: number, context: Context = NO_CONTEXT, seen = 0): number {
    const usual = this.framingKind === "length" ? this.sizeAt(bytes, start, end, context) : 0;
    return usual > 0 ? usual : this.frameOtherwise(bytes, start, end, context, seen);
  }

  private frameOtherwise(bytes: Uint8Array, start: number, end: number, context: Context, seen: number): number {
    const { framing } = this.protocol;
    outcome.isShort = false;
    if (framing.kind === "terminator") {
      const { terminator } = framing;
      const at = findBytes(bytes, start + Math.max(0, seen - terminator.length), end, terminator);
      if (at < 0) return end - start < MAX_MESSAGE_SIZE ? NEED_MORE : INVALID;
      return this.isValid(bytes, start, at + terminator.length, context) ? at + terminator.length - start : INVALID;
    }
    if (!this.isValid(bytes, start, end, context))
      return outcome.isShort && end - start < MAX_MESSAGE_SIZE ? NEED_MORE : INVALID;
    if (framing.kind === "length") return this.lengthAt(bytes, start, end, context) || INVALID;
    if (framing.kind === "whole") return end - start;
    const type = this.identify(bytes, start, end, context);
    // An earlier message may yet turn out to fit.
    const isUndecided = outcome.isShort;
    const size = isUndecided || type.isUnknown ? 0 : layoutSize(type, bytes, start, end, context);
    if (size > 0) return size;
    return outcome.isShort && end - start < MAX_MESSAGE_SIZE ? NEED_MORE : INVALID;
  }
}

function compileEvidence(protocol: Protocol): HeaderReader<number> {
  const { framing, messages } = protocol;
  const code = new ProbeCode(protocol);
  const choices = messages.map((type) => {
    const hasItsSize =
      framing.kind === "length" && type.size ? `${code.value(framing.length, "NaN")} === ${type.size}` : "true";
    return `if (${code.allHold(type.conditions)}) return ${hasItsSize} && ${code.allHold(type.typical)} ? ${weightOf(type)} : 0;`;
  });
  return withDefaultContext(code, choices.join("\n"));
}

const codecs = new SlotCache(memoize((protocol: Protocol) => new Codec(protocol)));

export function codecOf(protocol: Protocol): Codec {
  return codecs.get(protocol);
}

const checkers = new SlotCache(memoize((type: MessageType) => compileSelector(type, [])));

/** A decoder that builds no field. It shows whether a message is well formed, and where its fields end. */
export function checkerOf(type: MessageType): Decode {
  return checkers.get(type);
}

/** The bytes that a message's own fields take, or 0 if it is malformed. */
function layoutSize(type: MessageType, bytes: Uint8Array, start: number, end: number, context: Context): number {
  const isWhole = checkerOf(type)(bytes, start, end, context, 0) !== undefined;
  return isWhole ? outcome.end + type.protocol.trailer.size - start : 0;
}

/** Whether a datagram shows by its content that it may be this protocol. It lowers nothing but the header. */
export const signatureOf = memoize((protocol: Protocol): ProbeReader<boolean> => {
  const code = new ProbeCode(protocol);
  return code.compile(
    `return ${protocol.signatures.map((signature) => `${code.allHold([signature])} || `).join("")}false;`,
  );
});

export type FieldReader = (bytes: Uint8Array, start: number) => number;

/** Reads one integer at a fixed place, for code that knows the message to be long enough. */
export function readerOf(fields: readonly Field[], path: string): FieldReader {
  const { place } = fieldAt(fields, path);
  if (!place) throw new RangeError(`${path} has no fixed place`);
  return generate("b, s", `return ${new ExpressionCode([], new Constants()).of(place)};`, READ_SCOPE);
}
