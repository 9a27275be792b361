// Where fields lie, as far as the schema fixes it.
import { fixedValue } from "../expression.js";
import type { ScalarType, Step } from "../steps.js";

/** A place in a message. What depends on the message's values is undefined. */
export interface Position {
  /** Bits from the start of the message. */
  readonly bits: number | undefined;
  /** Bits from the start of the byte. */
  readonly phase: number | undefined;
}

export const START: Position = { bits: 0, phase: 0 };

export function advanced({ bits, phase }: Position, count: number): Position {
  return {
    bits: bits === undefined ? undefined : bits + count,
    phase: phase === undefined ? undefined : (phase + count) % 8,
  };
}

/** The position after branches that end at these positions: only what all of them agree on is known. */
export function merged([first, ...others]: readonly Position[]): Position {
  const common = (key: keyof Position): number | undefined =>
    others.every((other) => other[key] === first[key]) ? first[key] : undefined;
  return { bits: common("bits"), phase: common("phase") };
}

/** The fewest and the most bits that something takes. */
type Size = readonly [least: number, most: number];

const exactly = (bits: number): Size => [bits, bits];
const atLeast = (bits: number): Size => [bits, Number.POSITIVE_INFINITY];

export function scalarSize(type: ScalarType): Size {
  switch (type.kind) {
    case "integer":
    case "float":
      return exactly(8 * type.size);
    case "bits":
      return exactly(type.count);
    case "spareBits":
      return [0, 7];
    case "varint":
      return atLeast(8);
    case "ipv4":
      return exactly(32);
    case "mac":
      return exactly(48);
  }
}

function stepSize(step: Step): Size {
  switch (step.op) {
    case "scalar":
      return scalarSize(step.type);
    case "span": {
      const { extent } = step;
      if (extent.kind === "until") return atLeast(extent.orEnd ? 0 : 8 * extent.terminator.length);
      const size = fixedValue(extent.size);
      return size === undefined || size < 0 ? atLeast(0) : exactly(8 * size);
    }
    case "record": {
      const size = fixedValue(step.size);
      if (size !== undefined && size >= 0) return exactly(8 * size);
      return step.size ? atLeast(sizeOf(step.steps)[0]) : sizeOf(step.steps);
    }
    case "list": {
      const { repeat } = step;
      const [least, most] = sizeOf(step.steps);
      if (repeat.kind === "until") return atLeast(8 * repeat.terminator.length);
      if (repeat.kind === "last") return atLeast(least);
      const count = repeat.kind === "count" ? fixedValue(repeat.count) : undefined;
      return count === undefined ? atLeast(0) : count > 0 ? [count * least, count * most] : exactly(0);
    }
    case "choice": {
      const sizes = step.branches.map(({ steps }) => sizeOf(steps));
      if (!step.problem && step.branches.at(-1)?.condition.op !== "constant") sizes.push(exactly(0));
      return [Math.min(...sizes.map(([least]) => least)), Math.max(...sizes.map(([, most]) => most))];
    }
    case "compute":
    case "verify":
      return exactly(0);
  }
}

export function sizeOf(steps: readonly Step[]): Size {
  return steps.map(stepSize).reduce((sum, size) => [sum[0] + size[0], sum[1] + size[1]], exactly(0));
}

/** The bytes that steps take from the start of a byte, if the schema fixes that. */
export function fixedSize(steps: readonly Step[]): number | undefined {
  const last = steps.at(-1);
  const endsWithSpareBits = last?.op === "scalar" && last.type.kind === "spareBits";
  const [least, most] = sizeOf(endsWithSpareBits ? steps.slice(0, -1) : steps);
  return least === most && (endsWithSpareBits || least % 8 === 0) ? Math.ceil(least / 8) : undefined;
}
