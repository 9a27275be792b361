// Prints read steps as Lua.
//
// The printed code reads the Lua string `data`, in which the message lies from `start` to `stop`. `at` is the place
// that reading has reached, `limit` the end of the innermost record, and `v` the values by field. `F` holds the
// protocol's fields, `m` the layer that the message came in, and `tree` is nil unless Wireshark wants details.
import { type Expression, fieldsIn } from "../src/schema/expression.js";
import type { Field } from "../src/schema/model.js";
import {
  allSteps,
  expressionsOf,
  fieldsSetBy,
  MAX_VALUES,
  type Repeat,
  type ScalarType,
  type Step,
  type StepOf,
} from "../src/schema/steps.js";
import { bitsCode, converted, countOf, entryOf, expressionCode, integerCode, variableOf } from "./expressions.js";
import { type LuaValue, toLua } from "./lua-value.js";
import { charsetCode } from "./text.js";

export interface Purpose {
  /** A reader shows fields and says what went wrong. A probe only gives nil if bytes are missing, or else false. */
  readonly isProbe: boolean;
  /** The values that are used after the steps. */
  readonly wanted: readonly Field[];
  /** For a list, the members whose value in each element is kept. */
  readonly collected?: ReadonlyMap<Field | undefined, readonly Field[]>;
}

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const block = (lines: readonly string[]): string[] => ["do", ...indented(lines), "end"];
const size = (expression: Expression): string => converted(expression, "integer");

class StepPrinter {
  private readonly needed: ReadonlySet<Field>;
  /** Inside a record that has a size, more bytes of the message would not help. */
  private sizedDepth = 0;

  constructor(
    steps: readonly Step[],
    private readonly purpose: Purpose,
  ) {
    const every = allSteps(steps);
    this.needed = new Set([
      ...purpose.wanted,
      ...every.flatMap(expressionsOf).flatMap(fieldsIn),
      ...every.flatMap((step) => (step.op === "verify" ? [step.field] : [])),
    ]);
  }

  steps(steps: readonly Step[]): string[] {
    return steps.flatMap((step) => this.step(step));
  }

  private step(step: Step): string[] {
    switch (step.op) {
      case "scalar":
        return this.scalar(step);
      case "span":
        return this.span(step);
      case "compute":
        return this.take(step.field, expressionCode(step.value), "at", "at");
      case "record":
        return this.record(step);
      case "list":
        return this.list(step);
      case "choice":
        return this.choice(step);
      case "verify":
        return this.verify(step);
    }
  }

  /** `problem` is Lua for the text. `isShort` is Lua for whether more bytes of the message could mend it. */
  private failIf(condition: string, problem: string, isShort = "false"): string {
    const forProbe =
      this.sizedDepth > 0 || isShort === "false" ? "false" : isShort === "true" ? "nil" : `${isShort} and nil`;
    return `if ${condition} then return ${this.purpose.isProbe ? forProbe : `at, ${problem}`} end`;
  }

  private refuseIf(condition: string, field: Field, what: string, isShort?: string): string {
    return this.failIf(condition, `problems.at(${entryOf(field)}, at - start, "${what}")`, isShort);
  }

  private need(field: Field, count: string, condition = `limit - at < ${count}`, isShort = "true"): string {
    return this.failIf(condition, `problems.short(${entryOf(field)}, at - start, ${count}, limit - at)`, isShort);
  }

  private needSize(field: Field): string {
    return this.need(field, "size", "size < 0 or size > limit - at", "size >= 0");
  }

  private shown(line: string): string[] {
    return this.purpose.isProbe ? [] : [line];
  }

  /** Keeps the value if something needs it, and shows it. Otherwise it is not even read. */
  private take(field: Field, value: string, from: string, to: string, parts: StepOf<"scalar">["parts"] = []): string[] {
    const isKept = this.needed.has(field) || parts.length > 0;
    const variable = isKept ? variableOf(field) : value;
    const partValues = parts.map(({ shift, count }) => `read.part(${variable}, ${shift}, ${count})`);
    const show = (tree: string, each: Field, code: string): string =>
      `show.value(m, ${tree}, ${entryOf(each)}, ${from}, ${to}, ${code})`;
    const shows = [
      `${parts.length ? "local whole = " : ""}${show("tree", field, variable)}`,
      ...parts.map((part, n) => show("whole", part.field, partValues[n])),
    ];
    return [
      ...(isKept ? [`${variable} = ${value}`] : []),
      ...parts.flatMap((part, n) =>
        this.needed.has(part.field) ? `${variableOf(part.field)} = ${partValues[n]}` : [],
      ),
      ...(parts.length ? ["if tree then", ...indented(shows), "end"] : [`if tree then ${shows[0]} end`]).flatMap(
        (line) => this.shown(line),
      ),
    ];
  }

  private scalar({ field, type, parts }: StepOf<"scalar">): string[] {
    const isWide = field.shape === "bigint";
    const widened = (code: string, isAlreadyWide: boolean): string =>
      isWide && !isAlreadyWide ? `wide.from_number(${code})` : code;
    const fixed = (count: number, value: string): string[] => [
      this.need(field, String(count)),
      ...this.take(field, value, "at", `at + ${count}`, parts),
      `at = at + ${count}`,
    ];
    switch (type.kind) {
      case "integer":
        return fixed(type.size, widened(integerCode("at", type, isWide && type.size > 4), type.size > 4));
      case "float":
        return fixed(type.size, `read.float(data, at, "${type.isLittle ? "<" : ">"}${type.size === 4 ? "f" : "d"}")`);
      case "ipv4":
        return fixed(4, "read.u32(data, at)");
      case "mac":
        return fixed(6, bitsCode("at * 8", 48, false, false, false));
      case "bits": {
        const { count, isSigned, isLittle } = type;
        const value = widened(bitsCode("at * 8 - spare", count, isSigned, isLittle, isWide && count > 32), count > 32);
        return block([
          `local after, left = read.after_bits(at, spare, ${count})`,
          this.need(field, "after - at", "after > limit"),
          ...this.take(field, value, "at - math.min(spare, 1)", "after", parts),
          "at, spare = after, left",
        ]);
      }
      case "spareBits": {
        const value = `read.bits(data, at * 8 - spare, spare, ${type.isLittle})`;
        return ["if spare > 0 then", ...indented([...this.take(field, value, "at - 1", "at"), "spare = 0"]), "end"];
      }
      case "varint":
        return this.varint(field, type, parts);
    }
  }

  private varint(field: Field, type: ScalarType & { kind: "varint" }, parts: StepOf<"scalar">["parts"]): string[] {
    const value = `read.varint(data, at, after, ${type.isLittle}, ${type.isZigzag})`;
    return block([
      `local after = read.varint_end(data, at, limit, ${type.count}, ${type.isLittle})`,
      this.need(field, "limit - at + 1", "after == nil"),
      this.refuseIf("not after", field, `has more than ${type.count} bits`),
      ...this.take(field, field.shape === "bigint" ? value : `int64.to_number(${value})`, "at", "after", parts),
      "at = after",
    ]);
  }

  /** The value's bytes end at `last`, and its terminator at `after`. Of one that is cut short, the start is shown. */
  private span({ field, type, extent }: StepOf<"span">): string[] {
    const [ends, isWhole, check] =
      extent.kind === "size"
        ? [
            [`local size = ${size(extent.size)}`, "local last = math.min(at + size, limit)", "local after = last"],
            "size == 0",
            [this.needSize(field)],
          ]
        : [
            [
              `local found = read.find(data, at, limit, ${toLua(extent.terminator)}, ${extent.stride})`,
              `local last, after = found or limit, found and found + ${extent.terminator.length} or limit`,
            ],
            extent.orEnd ? "last == at" : "found",
            extent.orEnd ? [] : [this.refuseIf("not found", field, "has no terminator", "true")],
          ];
    const raw = "data:sub(at + 1, last)";
    const value = type.kind === "text" ? `text.decode(${raw}, ${charsetCode(type.charset)}, ${type.endsAtNul})` : raw;
    const when = (condition: string, lines: string[]): string[] =>
      lines.length > 0 ? [`if ${condition} then`, ...indented(lines), "end"] : [];
    const reading =
      type.kind === "decimal"
        ? [
            `local value = last > at and read.decimal(${raw})`,
            ...when("value", this.take(field, "value", "at", "after")),
            ...check,
            this.refuseIf("not value", field, "is not a number"),
          ]
        : [
            ...when(`last > at or ${isWhole}`, this.take(field, value, "at", type.kind === "text" ? "after" : "last")),
            ...check,
          ];
    return block([...ends, ...reading, "at = after"]);
  }

  private record({ field, steps, size: extent }: StepOf<"record">): string[] {
    const bounds = extent ? [`local size = ${size(extent)}`, this.needSize(field), "local limit = at + size"] : [];
    this.sizedDepth += extent ? 1 : 0;
    const members = this.steps(steps);
    this.sizedDepth -= extent ? 1 : 0;
    return block([
      ...bounds,
      ...(this.needed.has(field) ? [`${variableOf(field)} = true`] : []),
      ...this.shown(
        `local from, tree = at, tree and show.record(m, tree, ${entryOf(field)}, at, limit${field.isList ? ", index" : ""})`,
      ),
      ...members,
      ...(extent ? ["at = limit"] : []),
      ...this.shown("if tree then tree:set_len(at - from) end"),
    ]);
  }

  /** What comes before a list's elements, the condition for each, and what comes before and after each. */
  private loop(repeat: Repeat): { first: string[]; more: string; before: string[]; after: string[] } {
    const loop = { first: [], more: "true", before: [], after: [] };
    switch (repeat.kind) {
      case "count":
        return { ...loop, first: [`local count = ${size(repeat.count)}`], more: "index < count" };
      case "fill": {
        const first = [`local leaves = math.max(0, ${size(repeat.leaves)})`];
        return { ...loop, first, more: `(limit - leaves - at) * 8 + spare >= ${repeat.bits}` };
      }
      case "until": {
        const { length } = repeat.terminator;
        const isThere = `limit - at >= ${length} and data:sub(at + 1, at + ${length}) == ${toLua(repeat.terminator)}`;
        return { ...loop, before: [`if ${isThere} then at = at + ${length} break end`] };
      }
      case "last":
        return {
          ...loop,
          first: ["local is_last"],
          more: "not is_last",
          after: [`is_last = ${expressionCode(repeat.condition)}`],
        };
    }
  }

  private list({ field, steps, repeat, cost }: StepOf<"list">): string[] {
    const { first, more, before, after } = this.loop(repeat);
    const forgotten = fieldsSetBy(steps)
      .filter((each) => this.needed.has(each))
      .flatMap((each) => (each.isList && each !== field ? [variableOf(each), countOf(each)] : [variableOf(each)]));
    const collected = this.purpose.collected?.get(field) ?? [];
    const counting = (count: string): string[] => (this.needed.has(field) ? [`${countOf(field)} = ${count}`] : []);
    return block([
      ...first,
      "local from, index = at, 0",
      ...this.shown(`local tree = tree and tree:add(m.tvb(at, limit - at), ${entryOf(field)}.label)`),
      ...counting("0"),
      `while ${more} do`,
      ...indented([
        ...before,
        `room = room - ${cost}`,
        this.refuseIf("room < 0", field, `makes more than ${MAX_VALUES} values`),
        ...forgotten.map((variable) => `${variable} = nil`),
        ...this.steps(steps),
        ...collected.map(
          (member) =>
            `summary.collect(v, ${entryOf(member)}, ${(member.isList && member !== field ? countOf : variableOf)(member)})`,
        ),
        ...after,
        "index = index + 1",
        ...counting("index"),
      ]),
      "end",
      ...this.shown(`if tree then show.count(tree, ${entryOf(field)}, at - from, index) end`),
    ]);
  }

  private choice({ branches, problem }: StepOf<"choice">): string[] {
    const failure = this.purpose.isProbe
      ? "return false"
      : `return at, problems.in_switch(${toLua(problem)}, at - start)`;
    if (branches.length === 0) return problem === undefined ? [] : block([failure]);
    return [
      ...branches.flatMap(({ condition, steps }, n) => [
        `${n ? "elseif" : "if"} ${converted(condition, "condition")} then`,
        ...indented(this.steps(steps)),
      ]),
      ...(problem === undefined ? [] : ["else", `  ${failure}`]),
      "end",
    ];
  }

  private verify({ field, checksum, size: own, count, from, to, none }: StepOf<"verify">): string[] {
    const rule = toLua({ ...checksum, own, count, none } as LuaValue).replace(/\n\s*/g, " ");
    const range = `${size(from)}, ${size(to)}`;
    return this.shown(
      `problems.verify(v, ${entryOf(field)}, ${rule}, data:sub(start + 1, stop), at - start, ${range})`,
    );
  }
}

/** Statements that run the steps. */
export function stepsCode(steps: readonly Step[], purpose: Purpose): string[] {
  const lines = new StepPrinter(steps, purpose).steps(steps);
  const uses = (name: string): boolean => lines.some((line) => new RegExp(`\\b${name}\\b`).test(line));
  return [
    ...(uses("spare") ? ["local spare = 0"] : []),
    ...(uses("room") ? [`local room = ${MAX_VALUES}`] : []),
    ...lines,
  ];
}
