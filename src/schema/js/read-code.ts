// Prints steps as a JavaScript function of `b, s, e, c, m, t`: the message `b[s .. e]`, its context, the number of
// bytes that the capture lacks, and a tracer. It returns undefined if the message is malformed.
import { type Expression, fieldsIn, fixedValue } from "../expression.js";
import { generate } from "../generate.js";
import { fixedSize, scalarSize } from "../lower/layout.js";
import { type Field, type Protocol, RAW } from "../model.js";
import { allSteps, expressionsOf, fieldsSetBy, MAX_VALUES, type ScalarType, type Step, type StepOf } from "../steps.js";
import { isUnicode } from "../text.js";
import { Constants, ExpressionCode, integerCode, variable } from "./expression-code.js";
import { READ_SCOPE } from "./runtime.js";

export interface Reading {
  /** The fields whose values are wanted, with the records around them. The others are stepped over. */
  readonly isWanted: (field: Field) => boolean;
  /** Tells the tracer of every step. */
  readonly isTraced?: boolean;
  /** Adds the message's bytes to its fields, where those would not give them back. */
  readonly keepsRaw?: boolean;
  /** An expression that is evaluated after the steps. */
  readonly result?: Expression;
}

function scalarCode(type: ScalarType): string {
  switch (type.kind) {
    case "integer":
      return integerCode(type, "p");
    case "bits": {
      const { count, isSigned, isLittle } = type;
      const bits = `(b, p, spare, ${count}, ${isLittle})`;
      if (count > 53) return isSigned ? `BigInt.asIntN(${count}, wideBitsAt${bits})` : `wideBitsAt${bits}`;
      return isSigned ? `signed(bitsAt${bits}, ${count})` : `bitsAt${bits}`;
    }
    case "spareBits":
      return `bitsAt(b, p, spare, spare, ${type.isLittle})`;
    case "varint": {
      const value = `${type.count === 64 ? "wideVarintAt" : "varintAt"}(b, p, n, ${type.isLittle})`;
      return type.isZigzag ? `${type.count === 64 ? "wideFromZigzag" : "fromZigzag"}(${value})` : value;
    }
    case "float":
      return `floatAt(b, p, ${type.size}, ${type.isLittle})`;
    case "ipv4":
      return "formatIpv4(b, p)";
    case "mac":
      return "formatMac(b, p)";
  }
}

/** Whether the step can fail only for lack of bytes. An unwanted list of such steps is skipped by its size. */
function isInert(step: Step): boolean {
  if (step.op === "span") return step.type.kind !== "decimal";
  return step.op === "scalar" || step.op === "compute" || (step.op === "record" && !step.size);
}

export class ReadCode {
  readonly constants = new Constants();
  private readonly expressions: ExpressionCode;
  private readonly used: ReadonlySet<Field>;
  /** Inside a record that has a size, more bytes of the message would not help. */
  private sizedDepth = 0;

  constructor(
    private readonly protocol: Protocol,
    private readonly all: readonly Step[],
    private readonly reading: Reading,
  ) {
    this.expressions = new ExpressionCode(protocol.carrierPaths, this.constants);
    const steps = allSteps(all);
    const expressions = [...steps.flatMap(expressionsOf), ...(reading.result ? [reading.result] : [])];
    const verified = steps.flatMap((step) => (step.op === "verify" ? [step.field] : []));
    this.used = new Set([...expressions.flatMap(fieldsIn), ...verified]);
  }

  compile<Result>(body: string): Result {
    return generate("b, s, e, c, m, t", body, { ...READ_SCOPE, C: this.constants.values });
  }

  /** Declares the variables, and stands at the start of the message. */
  opening(): string {
    const { trailer, framing } = this.protocol;
    const hasEnding = trailer.size > 0 || framing.kind === "terminator";
    const end = hasEnding ? `bodyEnd(${this.constants.code(this.protocol)}, b, s, e, m ?? 0)` : "e";
    const variables = fieldsSetBy(this.all).map((field) => `, ${variable(field)}`);
    return `let p = s, end = ${end}, n = 0, spare = 0, budget = ${MAX_VALUES}, isLossy = false${variables.join("")};`;
  }

  /** Reads a whole message, and returns its fields. */
  message(steps: readonly Step[], fields: readonly Field[]): string {
    const { trailer } = this.protocol;
    const trailerCode = `p = end; end = contentEnd(${this.constants.code(this.protocol)}, b, s, e); ${this.steps(trailer.steps)}`;
    const raw = `if (isLossy && !m) fields[${JSON.stringify(RAW)}] = b.subarray(s, e);`;
    return `${this.opening()} outcome.badChecksum = undefined;
      ${this.steps(steps)}
      outcome.end = p; ${this.lossyIf("p < end")} ${this.trace("bodyEnds", "p", "end")}
      ${trailer.size > 0 ? trailerCode : ""}
      const fields = ${this.object(fields)}; ${this.reading.keepsRaw ? raw : ""} return fields;`;
  }

  expression(expression: Expression): string {
    return this.expressions.of(expression);
  }

  steps(steps: readonly Step[]): string {
    return steps.map((step) => this.step(step)).join("\n");
  }

  private isNeeded(field: Field): boolean {
    return this.reading.isTraced || this.used.has(field) || (!field.isHidden && this.reading.isWanted(field));
  }

  private object(fields: readonly Field[]): string {
    const wanted = fields.filter(this.reading.isWanted);
    return `{ ${wanted.map((field) => `${JSON.stringify(field.name)}: ${variable(field)}`).join(", ")} }`;
  }

  private trace(method: string, ...parameters: (string | Field)[]): string {
    if (!this.reading.isTraced) return "";
    return `t.${method}(${parameters.map((each) => (typeof each === "string" ? each : this.constants.code(each))).join(", ")});`;
  }

  private lossyIf(condition: string): string {
    return this.reading.keepsRaw ? `if (${condition}) isLossy = true;` : "";
  }

  private assign(field: Field, value: string, at = "p", size = "n"): string {
    return this.isNeeded(field)
      ? `${variable(field)} = ${value}; ${this.trace("value", field, at, size, variable(field))}`
      : "";
  }

  private refuse(subject: string, problem: string, isShort = false): string {
    const short = isShort && this.sizedDepth === 0 ? "outcome.isShort = true;" : "";
    return `{ ${short} ${this.trace("refuse", this.constants.code(subject), "p", this.constants.code(problem))} return undefined; }`;
  }

  /** Fails unless `n` bytes are left. `partial` is the value of those that are. */
  private needs(field: Field, partial = "undefined"): string {
    const short = this.sizedDepth === 0 ? "if (n >= 0) outcome.isShort = true;" : "";
    return `if (n < 0 || n > end - p) { ${short} ${this.trace("overrun", field, "p", "n", "end - p", partial)} return undefined; }`;
  }

  private step(step: Step): string {
    switch (step.op) {
      case "scalar":
        return this.scalar(step);
      case "span":
        return this.span(step);
      case "compute":
        return this.assign(step.field, this.expression(step.value), "p", "0");
      case "record":
        return this.record(step);
      case "list":
        return this.list(step);
      case "choice": {
        const branches = step.branches.map(
          (branch) => `if (${this.expression(branch.condition)}) { ${this.steps(branch.steps)} }`,
        );
        return [...branches, ...(step.problem ? [this.refuse("", step.problem)] : [])].join(" else ");
      }
      case "verify": {
        const { field, checksum, count, size, from, to, none } = step;
        const range = `b.subarray(s, e), ${this.expression(from)}, ${this.expression(to)}, p - s - ${size}, ${size}`;
        return `if (!m && ${variable(field)} !== ${none}) outcome.badChecksum ??=
          checksumProblem(${this.constants.code(field.path)}, ${variable(field)}, ${count}, ${this.constants.code(checksum)}, ${range});`;
      }
    }
  }

  private scalar({ field, type, parts }: StepOf<"scalar">): string {
    const isInBits = type.kind === "bits" || type.kind === "spareBits";
    const [at, size] = isInBits ? ["(spare ? p - 1 : p)", "(spare ? n + 1 : n)"] : ["p", "n"];
    const value = scalarCode(type);
    const reads = [
      this.assign(field, value, at, size),
      ...parts.map((part) =>
        this.assign(part.field, `(${value} >>> ${part.shift} & ${2 ** part.count - 1}) >>> 0`, at, size),
      ),
    ].join(" ");
    const read = `${this.needs(field)} ${reads}`;
    switch (type.kind) {
      case "bits":
        return `n = (${type.count + 7} - spare) >> 3; ${read} p += n; spare = (spare - ${type.count}) & 7;`;
      case "spareBits":
        return `if (spare) { n = 0; ${reads} ${this.lossyIf(`${value} !== 0`)} spare = 0; }`;
      case "varint":
        return `n = varintSize(b, p, end, ${type.count}, ${type.isLittle});
          if (n < 0) ${this.refuse(field.path, `has more than ${type.count} bits`)}
          ${read} ${this.lossyIf(`n > 1 && (b[${type.isLittle ? "p + n - 1" : "p"}] & 0x7f) === 0`)} p += n;`;
      default:
        return `n = ${scalarSize(type)[0] / 8}; ${read} ${type.kind === "float" ? this.lossyIf(`Number.isNaN(${value})`) : ""} p += n;`;
    }
  }

  private span({ field, type, extent }: StepOf<"span">): string {
    const name = variable(field);
    const textEnd = (stop: string): string =>
      type.kind === "text" && type.endsAtNul
        ? `textEnd(b, p, ${stop}, ${type.charset.startsWith("utf16") ? 2 : 1})`
        : stop;
    const valueUpTo = (stop: string): string => {
      if (type.kind === "text") return `decodeText(b, p, ${textEnd(stop)}, "${type.charset}")`;
      return type.kind === "decimal" ? `decimalAt(b, p, ${stop})` : `b.subarray(p, ${stop})`;
    };
    // `n` counts the terminator too, and the value ends at `stop`.
    let measure: string;
    if (extent.kind === "size") {
      measure = `n = ${this.expression(extent.size)}; ${this.needs(field, valueUpTo("end"))} const stop = p + n;`;
    } else {
      const { terminator, stride, orEnd, isOmitted } = extent;
      const absent = orEnd
        ? "stop = end;"
        : `{ ${this.trace("partial", field, "p", "end - p", valueUpTo("end"))} ${this.refuse(field.path, "has no terminator", true)} }`;
      measure = `let stop = findBytes(b, p, end, ${this.constants.code(terminator)}, ${stride});
        n = (stop < 0 ? end : stop + ${terminator.length}) - p; ${orEnd ? this.lossyIf(isOmitted ? "stop >= 0" : "stop < 0") : ""}
        if (stop < 0) ${absent}`;
    }
    const isNumber =
      type.kind === "decimal"
        ? `if (${valueUpTo("stop")} === undefined) ${this.refuse(field.path, "is not a number")}`
        : "";
    const losses = [
      type.kind === "padding" &&
        (fixedValue(extent.kind === "size" ? extent.size : undefined) === undefined ? "n > 0" : "!isZero(b, p, stop)"),
      type.kind === "decimal" && `String(${name}).length !== stop - p`,
      type.kind === "text" && type.endsAtNul && `!isZero(b, ${textEnd("stop")}, stop)`,
      type.kind === "text" && isUnicode(type.charset) && `${name}.includes("\\ufffd")`,
    ].filter(Boolean);
    return `{ ${measure} ${isNumber} ${this.assign(field, valueUpTo("stop"))} ${losses.length ? this.lossyIf(losses.join(" || ")) : ""} p += n; }`;
  }

  private record({ field, steps, size }: StepOf<"record">): string {
    const opening = this.trace("open", field, "p", "false");
    const closing = `${this.isNeeded(field) ? `${variable(field)} = ${this.object(field.fields)};` : ""} ${this.trace("close", "p")}`;
    if (!size) return `${opening} ${this.steps(steps)} ${closing}`;
    const measure = `n = ${this.expression(size)}; ${this.needs(field)}`;
    this.sizedDepth++;
    const members = this.steps(steps);
    this.sizedDepth--;
    return `{ ${measure} const outerEnd = end; end = p + n; ${opening} ${members} ${this.lossyIf("p < end")} p = end; end = outerEnd; ${closing} }`;
  }

  private list({ field, steps, repeat, cost }: StepOf<"list">): string {
    const inner = fieldsSetBy(steps);
    const tooMany = this.refuse(field.path, `makes more than ${MAX_VALUES} values`);
    const width = fixedSize(steps);
    const canStepOver = width !== undefined && allSteps(steps).every((step) => isInert(step) && !takesBits(step));
    if (repeat.kind === "count" && canStepOver && !inner.some((each) => this.isNeeded(each))) {
      return `n = Math.max(0, ${this.expression(repeat.count)}); budget -= n * ${cost}; n *= ${width};
        ${this.needs(field)} if (budget < 0) ${tooMany} p += n;`;
    }
    let [before, condition, first, after] = ["", "true", "", ""];
    if (repeat.kind === "count") [before, condition] = [`const count = ${this.expression(repeat.count)};`, "i < count"];
    else if (repeat.kind === "last") after = `if (${this.expression(repeat.condition)}) break;`;
    else if (repeat.kind === "fill") {
      before = `const stop = end - Math.max(0, ${this.expression(repeat.leaves)});`;
      condition = `8 * (stop - p) + spare >= ${repeat.bits}`;
    } else {
      const { terminator } = repeat;
      first = `if (hasAt(b, p, end, ${this.constants.code(terminator)})) { p += ${terminator.length}; break; }`;
    }
    const isBuilt = this.isNeeded(field);
    const resets = inner.length > 1 ? `${inner.map(variable).join(" = ")} = undefined;` : "";
    return `{ ${before} ${isBuilt ? "const items = [];" : ""} ${this.trace("open", field, "p", "true")}
      for (let i = 0; ${condition}; i++) {
        const index = i; ${first}
        if ((budget -= ${cost}) < 0) ${tooMany}
        ${resets} ${this.steps(steps)} ${isBuilt ? `items.push(${variable(field)});` : ""} ${after}
      }
      ${isBuilt ? `${variable(field)} = items.length ? items : NO_ELEMENTS;` : ""} ${this.trace("close", "p")} }`;
  }
}

function takesBits(step: Step): boolean {
  return step.op === "scalar" && (step.type.kind === "bits" || step.type.kind === "spareBits");
}
