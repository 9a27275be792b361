// Compiles a message's steps to functions that read it.
import { nodesIn } from "./expression.js";
import { generate } from "./generate.js";
import { Constants, ExpressionCode } from "./js/expression-code.js";
import { ReadCode, type Reading } from "./js/read-code.js";
import { READ_SCOPE } from "./js/runtime.js";
import { asInteger, fieldValue } from "./lower/operations.js";
import { probeOf } from "./lower/probes.js";
import { memoize } from "./memoize.js";
import {
  allFields,
  type Context,
  type Field,
  type Fields,
  type MessageType,
  type Protocol,
  type Value,
} from "./model.js";
import type { Probe } from "./steps.js";
import type { Readable } from "./tree.js";

/** Follows a decoder step by step. Places are offsets in its bytes. */
export interface Tracer {
  /** A list or a record begins. */
  open(field: Field, at: number, isList: boolean): void;
  close(at: number): void;
  value(field: Field, at: number, size: number, value: Value): void;
  /** What there is of a value that is cut short. */
  partial(field: Field, at: number, size: number, value: Value): void;
  /** No field claims the bytes between these places. */
  bodyEnds(at: number, end: number): void;
  /** The field needs `size` bytes, and has `left`; `partial` is the value of those. */
  overrun(field: Field, at: number, size: number, left: number, partial: Value): void;
  refuse(subject: string, at: number, problem: string): void;
}

/** Returns undefined if the message is malformed. `missing` counts bytes at its end that the capture lacks. */
export type Decode = (
  bytes: Uint8Array,
  start: number,
  end: number,
  context: Context,
  missing: number,
  tracer?: Tracer,
) => Fields | undefined;

/** A condition is false, and a number NaN, where the message is too short or malformed to have it. */
export type ProbeReader<Result> = (bytes: Uint8Array, start: number, end: number, context: Context) => Result;

function compile({ protocol, steps, fields }: MessageType, reading: Reading): Decode {
  const code = new ReadCode(protocol, [...steps, ...protocol.trailer.steps], reading);
  return code.compile(code.message(steps, fields));
}

export const decoderOf = memoize((type: MessageType) => compile(type, { isWanted: () => true, keepsRaw: true }));
export const tracerOf = memoize((type: MessageType) => compile(type, { isWanted: () => false, isTraced: true }));

/** A decoder that builds only the fields at the end of these chains, and the records that lead to them. */
export function compileSelector(type: MessageType, chains: readonly (readonly Field[])[]): Decode {
  const wanted = new Set(chains.flatMap((chain) => [...chain, ...allFields(chain.slice(-1))]));
  return compile(type, { isWanted: (field) => wanted.has(field) });
}

/** Joins probes into the source of one function of `b, s, e, c`. */
export class ProbeCode {
  private readonly constants = new Constants();
  private readonly expressions: ExpressionCode;

  constructor(private readonly protocol: Protocol) {
    this.expressions = new ExpressionCode(protocol.carrierPaths, this.constants);
  }

  /** `otherwise` is its value in a message that does not have it. */
  value({ size, steps, result }: Probe, otherwise: string): string {
    const needsPlace = steps.length > 0 || usesPlace(result);
    const value = needsPlace
      ? `(${this.constant(this.reader(steps, result))}(b, s, e, c) ?? ${otherwise})`
      : this.expressions.of(result);
    return size > 0 ? `(e - s >= ${size} ? ${value} : (outcome.isShort = true, ${otherwise}))` : value;
  }

  allHold(conditions: readonly Probe[]): string {
    return conditions.map((condition) => this.value(condition, "false")).join(" && ") || "true";
  }

  constant(value: unknown): string {
    return this.constants.code(value);
  }

  compile<Result>(body: string): ProbeReader<Result> {
    return generate("b, s, e, c", body, { ...READ_SCOPE, C: this.constants.values });
  }

  /** The same, as a function of a message. */
  compileForMessage<Result>(body: string): (message: Readable) => Result {
    return generate("{ bytes: b, start: s, end: e, context: c }", body, { ...READ_SCOPE, C: this.constants.values });
  }

  private reader(steps: Probe["steps"], result: Probe["result"]): ProbeReader<unknown> {
    const code = new ReadCode(this.protocol, steps, { isWanted: () => false, result });
    return code.compile(`${code.opening()} ${code.steps(steps)} return ${code.expression(result)};`);
  }
}

const usesPlace = (result: Probe["result"]): boolean =>
  nodesIn(result).some(({ op }) => op === "here" || op === "rest");

export function compileNumber(protocol: Protocol, probe: Probe): ProbeReader<number> {
  const code = new ProbeCode(protocol);
  return code.compile(`return ${code.value(probe, "NaN")};`);
}

/** Reads one integer or address of a message, as a number, without decoding the rest. */
export function compileFieldReader(type: MessageType, field: Field): ProbeReader<number> {
  return compileNumber(type.protocol, probeOf(asInteger(fieldValue(field)), type.steps));
}
