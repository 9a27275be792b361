// Prints steps as a JavaScript function of `d, f, c, b`: the draft to write to, the values, the context, and the bytes of the
// last pass.
import { type Expression, fieldsIn, fixedValue, looksAhead, usesContext } from "../expression.js";
import { generate } from "../generate.js";
import { scalarRange } from "../lower/field-types.js";
import type { Context, Field, Fields, MessageType } from "../model.js";
import { allSteps, type Branch, expressionsOf, fieldsSetBy, type Step, type StepOf } from "../steps.js";
import type { Draft } from "./draft.js";
import { Constants, ExpressionCode, variable } from "./expression-code.js";
import { READ_SCOPE } from "./runtime.js";

export type Write = (draft: Draft, values: Fields, context: Context, last: Uint8Array) => void;

const slotOf = (field: Field): string => `slot${field.id}`;

/** The size or count that a step must agree with, if the encoder can tell. */
function amountOf(step: Step): Expression | undefined {
  const isCounted = step.op === "span" || step.op === "record" || (step.op === "list" && step.repeat.kind === "count");
  const [amount] = isCounted ? expressionsOf(step) : [];
  return amount && !looksAhead(amount) ? amount : undefined;
}

/** The lengths, counts and checksums of a message. */
function derivedFields({ steps, protocol: { trailer, framing } }: MessageType): Set<Field> {
  const all = allSteps([...steps, ...trailer.steps]);
  const computed = all.flatMap((step) => (step.op === "compute" ? [step.field] : []));
  const measures = all.flatMap((step) => (step.op === "verify" ? [step.field] : solvableIn(amountOf(step))));
  return new Set(
    [...measures, ...(framing.kind === "length" ? [framing.field] : [])].filter((field) => !computed.includes(field)),
  );
}

/** How to undo an operation for its left and its right operand, given the result and the other operand. */
const INVERSES: Partial<Record<Expression["op"], readonly ((result: string, other: string) => string)[]>> = {
  "+": [(sum, other) => `(${sum} - ${other})`, (sum, other) => `(${sum} - ${other})`],
  "-": [(rest, other) => `(${rest} + ${other})`, (rest, other) => `(${other} - ${rest})`],
  "*": [(product, other) => `(${product} / ${other})`, (product, other) => `(${product} / ${other})`],
  "/": [(quotient, other) => `(${quotient} * ${other})`],
  "<<": [(result, other) => `(${result} / 2 ** ${other})`],
  ">>": [(result, other) => `(${result} * 2 ** ${other})`],
  "&": [(result) => result],
  "?": [(result) => result, (result) => result],
};

/** Each integer of an expression that can be solved for, with the source of the value that gives `result`. */
function solutions(expression: Expression, result: string, print: (operand: Expression) => string): [Field, string][] {
  if (expression.op === "field")
    return ["integer", "bigint"].includes(expression.field.shape) ? [[expression.field, result]] : [];
  if (expression.op === "cast") return solutions(expression.operand, result, print);
  if (!("left" in expression)) return [];
  const operands = [expression.left, expression.right];
  return (INVERSES[expression.op] ?? []).flatMap((invert, side) =>
    solutions(operands[side], invert(result, print(operands[1 - side])), print),
  );
}

function solvableIn(expression: Expression | undefined): Field[] {
  return expression ? solutions(expression, "", () => "").map(([field]) => field) : [];
}

function conjuncts(condition: Expression): Expression[] {
  return condition.op === "&&" ? [condition.left, condition.right].flatMap(conjuncts) : [condition];
}

/** The fields that steps set in the record that they are in. */
function ownFields(steps: readonly Step[]): Field[] {
  return steps.flatMap((step) => {
    if (step.op === "choice") return step.branches.flatMap((branch) => ownFields(branch.steps));
    return step.op === "scalar" ? fieldsSetBy([step]) : step.op === "verify" ? [] : [step.field];
  });
}

class WriteCode {
  readonly constants = new Constants();
  private readonly expressions: ExpressionCode;
  private readonly derived: ReadonlySet<Field>;

  constructor(private readonly type: MessageType) {
    this.expressions = new ExpressionCode(type.protocol.carrierPaths, this.constants);
    this.derived = derivedFields(type);
  }

  message(): string {
    const { steps, fields, protocol } = this.type;
    const { trailer, framing } = protocol;
    const variables = [...fieldsSetBy([...steps, ...trailer.steps]).map(variable), ...[...this.derived].map(slotOf)];
    const terminator = framing.kind === "terminator" ? framing.terminator : undefined;
    return `const s = 0, e = b.length, end = e - ${trailer.size + (terminator?.length ?? 0)}, sink = d.sink;
      let p = 0, lengthEnd = 0${variables.map((name) => `, ${name}`).join("")};
      f = d.members(f, "a message", ${this.names(fields)});
      ${this.steps(steps)} d.unclaimed(); ${this.steps(trailer.steps)} ${this.unwritten([...steps, ...trailer.steps])}
      ${terminator ? `sink.bytes(${this.constant(terminator)});` : ""} ${this.length()}`;
  }

  private length(): string {
    const { framing, own } = this.type.protocol;
    if (framing.kind !== "length" || !this.derived.has(framing.field)) return "";
    const { add = 0, unit = 1, after } = own.length ?? {};
    const slot = slotOf(framing.field);
    const counted = `(sink.at - ${add}${after ? " - lengthEnd" : ""})`;
    const path = this.constant(framing.field.path);
    return `if (${slot}) d.measure(${path} + " measures a message that", ${counted}, ${slot}.value * ${unit}, ${slot}, ${counted} / ${unit});`;
  }

  private constant(value: unknown): string {
    return this.constants.code(value);
  }

  private names(fields: readonly Field[]): string {
    return this.constant(new Set(fields.map(({ name }) => name)));
  }

  private expression(expression: Expression): string {
    return `(p = sink.at, ${this.expressions.of(expression)})`;
  }

  private own({ name }: Field): string {
    const key = JSON.stringify(name);
    return name in Object.prototype ? `(Object.hasOwn(f, ${key}) ? f[${key}] : undefined)` : `f[${key}]`;
  }

  /** The caller's value, else the schema's. Inside a list's own steps, that is the element. */
  private given(field: Field): string {
    if (field.isHidden) return "undefined";
    if (field.isList) return "element";
    return `(${this.own(field)} ?? ${this.constant(this.type.defaults[field.path])})`;
  }

  /** Refuses a value for a field that the message turned out not to have. */
  private unwritten(steps: readonly Step[]): string {
    const conditional = new Set(
      ownFields(steps.filter(({ op }) => op === "choice")).filter(
        ({ isHidden, schema }) => !isHidden && schema.value === undefined,
      ),
    );
    const checks = [...conditional].map((field) => {
      const problem = `${field.path} has a value, but its condition leaves it out of this message`;
      return `if (${variable(field)} === undefined && ${this.own(field)} != null) d.refuse(${this.constant(problem)});`;
    });
    return checks.join("\n");
  }

  private steps(steps: readonly Step[]): string {
    return steps.map((step) => this.step(step)).join("\n");
  }

  private step(step: Step): string {
    switch (step.op) {
      case "scalar":
        return this.scalar(step);
      case "span":
        return this.span(step);
      case "compute": {
        // The caller may not have the context, but has the value that it gave.
        const given = usesContext(step.value) && step.field.shape === "integer" ? `${this.own(step.field)} ?? ` : "";
        return `${variable(step.field)} = ${given}${this.expression(step.value)};`;
      }
      case "record":
        return this.record(step);
      case "list":
        return this.list(step);
      case "choice": {
        const branches = step.branches.map(
          (branch) => `if (${this.condition(branch)}) { ${this.steps(branch.steps)} }`,
        );
        return [...branches, ...(step.problem ? [`d.refuse(${this.constant(step.problem)});`] : [])].join(" else ");
      }
      case "verify": {
        const { field, checksum, from, to, size, count, none } = step;
        const range = `${this.expression(from)}, ${this.expression(to)}, ${size}, ${count}`;
        return `if (${this.own(field)} !== ${none ?? null}) d.checksum(${slotOf(field)}, ${this.constant(field.path)}, ${this.constant(checksum)}, ${range});`;
      }
    }
  }

  /** What depends on bytes that are not written yet is taken to hold if the branch's fields have values. */
  private condition({ condition, steps }: Branch): string {
    const parts = conjuncts(condition);
    const known = parts.filter((part) => !looksAhead(part)).map((part) => this.expression(part));
    if (known.length === parts.length) return known.join(" && ");
    const hasValues = ownFields(steps).map((field) =>
      field.isHidden
        ? `d.hasOriginal(${this.constant(field)})`
        : `(${this.own(field)} ?? ${this.constant(this.type.defaults[field.path])}) != null`,
    );
    return [...known, `(${hasValues.join(" || ") || "false"})`].join(" && ");
  }

  /** The value to write, which for a derived field may be that of its slot. */
  private chosen(field: Field, inherited = "undefined"): string {
    if (!this.derived.has(field)) return `(${this.given(field)} ?? ${inherited})`;
    const slot = `(${slotOf(field)} = d.slot(${this.constant(field)}, ${this.given(field)}, ${inherited}))`;
    return `(${slot} ? ${slotOf(field)}.value : ${this.given(field)})`;
  }

  private lengthEnd(fields: readonly Field[]): string {
    const { framing } = this.type.protocol;
    return framing.kind === "length" && fields.includes(framing.field) ? "lengthEnd = sink.at;" : "";
  }

  private scalar(step: StepOf<"scalar">): string {
    const { field, type, parts } = step;
    const [name, self] = [variable(field), this.constant(field)];
    if (type.kind === "spareBits") return `d.spareBits(${self}, ${this.constant(type)});`;
    let value = `d.whole(${self}, ${this.constant(scalarRange(type))}, ${this.chosen(field)})`;
    if (type.kind === "float") value = `d.float(${self}, ${type.size}, ${this.given(field)})`;
    if (type.kind === "ipv4" || type.kind === "mac") value = `d.address(${self}, "${type.kind}", ${this.given(field)})`;
    const merges = parts.map(({ field: part, shift, count }) => {
      const mask = 2 ** count - 1;
      const chosen = this.chosen(part, `(${name} >>> ${shift} & ${mask}) >>> 0`);
      return `${name} = (${name} & ~(${mask} << ${shift}) | d.whole(${this.constant(part)}, [0, ${mask}], ${chosen}) << ${shift}) >>> 0;`;
    });
    const reads = parts.map(
      (part) => `${variable(part.field)} = (${name} >>> ${part.shift} & ${2 ** part.count - 1}) >>> 0;`,
    );
    return `${name} = ${value}; ${merges.join(" ")} ${reads.join(" ")}
      d.scalar(${self}, ${this.constant(type)}, ${name}); ${this.lengthEnd(fieldsSetBy([step]))}`;
  }

  /** Source that is run before a step, and source that makes its extent agree with `actual` after it. */
  private measure(step: StepOf<"span" | "record" | "list">, actual: string): [before: string, after: string] {
    const amount = amountOf(step);
    if (!amount) return ["", ""];
    const solved = solutions(amount, "actual", (operand) => `Number(${this.expressions.of(operand)})`)
      .filter(([field]) => this.derived.has(field))
      .map(([field, value]) => `, ${slotOf(field)}, ${value}`);
    const expected = step.op === "list" ? `Math.max(0, ${this.expression(amount)})` : this.expression(amount);
    return [
      `const expected = ${expected};`,
      `const actual = ${actual}; p = start; d.measure(${this.constant(step.field.path)}, actual, expected${solved.join("")});`,
    ];
  }

  private span(step: StepOf<"span">): string {
    const { field, type, extent } = step;
    const self = this.constant(field);
    const amount = amountOf(step);
    const [before, after] = this.measure(step, "sink.at - start");
    if (type.kind === "padding") {
      const isFree = !amount || fieldsIn(amount).some(({ isHidden }) => isHidden);
      return `{ const start = sink.at; ${before} d.padding(${self}, ${isFree ? "undefined" : "expected"}); ${after} }`;
    }
    const layout = `${this.constant(type)}, ${this.constant(extent)}, ${fixedValue(amount)}`;
    return `{ const start = sink.at; ${before} ${variable(field)} = d.span(${self}, ${layout}, ${this.chosen(field)}); ${after} ${this.lengthEnd([field])} }`;
  }

  private record(step: StepOf<"record">): string {
    const { field, steps } = step;
    const [before, after] = this.measure(step, "sink.at - start");
    const fill = fixedValue(step.size) === undefined ? "" : "sink.zeros(Math.max(0, expected - (sink.at - start)));";
    return `{ const start = sink.at, members = d.members(${this.given(field)}, ${this.constant(field.path)}, ${this.names(field.fields)}); ${before}
      { const f = members; ${this.steps(steps)} ${this.unwritten(steps)} } ${fill} ${after} ${variable(field)} = members; }`;
  }

  private list(step: StepOf<"list">): string {
    const { field, steps, repeat } = step;
    const [before, after] = this.measure(step, "elements.length");
    const fixedCount = repeat.kind === "last" ? 1 : Math.max(0, fixedValue(amountOf(step)) ?? 0);
    return `{ const start = sink.at, elements = d.elements(${this.own(field)}, ${this.constant(field)}, ${fixedCount}); ${before}
      for (let index = 0; index < elements.length; index++) {
        const element = elements[index];
        ${fieldsSetBy(steps).map(variable).join(" = ")} = undefined; ${this.steps(steps)}
      }
      ${repeat.kind === "until" ? `sink.bytes(${this.constant(repeat.terminator)});` : ""} ${after} ${variable(field)} = elements; }`;
  }
}

export function compileWriter(type: MessageType): Write {
  const code = new WriteCode(type);
  return generate("d, f, c, b", code.message(), { ...READ_SCOPE, C: code.constants.values });
}
