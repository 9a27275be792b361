import { toJavaScript } from "./expression.js";
import { generate } from "./generate.js";
import {
  allFields,
  type Expression,
  type Field,
  type Fields,
  type MessageType,
  type Value,
  withBits,
} from "./model.js";
import { READ_SCOPE, valueCode } from "./read-code.js";

/** Returns undefined if the bytes end before the fields do. */
export type Decode = (bytes: Uint8Array, start: number, end: number) => Fields | undefined;

/** Follows a decoder step by step. */
export interface Tracer {
  /** An array or a struct begins. */
  open(field: Field, at: number, isArray: boolean): void;
  close(at: number): void;
  value(field: Field, at: number, size: number, value: Value): void;
  /** The field needs `size` bytes that are not there; `rest` is what there is of bytes or text. */
  overrun(field: Field, at: number, size: number, rest: Value): void;
}

export type Trace = (bytes: Uint8Array, start: number, end: number, tracer: Tracer) => void;

/** Where the last successful decode stopped reading. Kept here so that a decode returns nothing but its fields. */
export const cursor = { end: 0 };

const variable = (field: Field): string => `v${field.id}`;
// A field that is absent counts as 0.
const evaluate = (expression: Expression): string => toJavaScript(expression, (field) => `(${variable(field)} ?? 0)`);

function objectCode(fields: readonly Field[]): string {
  return `{ ${withBits(fields)
    .map((field) => `${JSON.stringify(field.name)}: ${variable(field)}`)
    .join(", ")} }`;
}

/** Writes a decoder's source. The plain and the traced decoder differ only in the calls to the tracer. */
class DecoderSource {
  constructor(private readonly isTraced: boolean) {}

  message({ fields }: MessageType): string {
    const variables = allFields(fields).map((field) => `, ${variable(field)}`);
    return `let p = s, n = 0${variables.join("")};\n${this.fields(fields)}\ncursor.end = p;\nreturn ${objectCode(fields)};`;
  }

  private trace(method: keyof Tracer, ...parameters: string[]): string {
    return this.isTraced ? `tracer.${method}(${parameters.join(", ")});` : "";
  }

  private fields(fields: readonly Field[]): string {
    return fields.map((field) => this.field(field)).join("\n");
  }

  private field(field: Field): string {
    const code = field.count === undefined ? this.single(field) : this.array(field, field.count);
    const conditions = [field.when && evaluate(field.when), field.schema.optional && "p < e"].filter(Boolean);
    if (!conditions.length) return code;
    return `if (${conditions.join(" && ")}) { ${code} } else ${allFields([field]).map(variable).join(" = ")} = undefined;`;
  }

  private array(field: Field, count: Expression | "rest"): string {
    if (field.isSkipped && count !== "rest" && !this.isTraced) {
      return `n = Math.max(0, ${evaluate(count)}) * ${field.width}; if (n > e - p) return undefined; p += n;`;
    }
    // An element takes at least a byte, so the bytes that are left bound an absurd count.
    const [items, goesOn] =
      count === "rest" ? ["[]", "p < e"] : ["new Array(Math.max(0, Math.min(count, e - p)))", "index < count"];
    return `{ const count = ${count === "rest" ? 0 : evaluate(count)}, items = ${items};
      ${this.trace("open", `F[${field.id}]`, "p", "true")}
      for (let index = 0; ${goesOn}; index++) { ${this.single(field)} items[index] = ${variable(field)}; }
      ${variable(field)} = items; ${this.trace("close", "p")} }`;
  }

  private single(field: Field): string {
    const self = `F[${field.id}]`;
    if (field.type === "struct") {
      return `${this.trace("open", self, "p", "false")} ${this.fields(field.fields)}
        ${variable(field)} = ${objectCode(field.fields)}; ${this.trace("close", "p")}`;
    }
    const size = field.size === "rest" ? "e - p" : field.size ? evaluate(field.size) : field.width;
    const rest = field.size ? valueCode(field, "p", "(n < 0 ? 0 : e - p)") : "undefined";
    const reads = withBits([field]).map(
      (each) =>
        `${variable(each)} = ${valueCode(each, "p", "n")}; ${this.trace("value", `F[${each.id}]`, "p", "n", variable(each))}`,
    );
    return `n = ${size}; if (n < 0 || n > e - p) { ${this.trace("overrun", self, "p", "n", rest)} return undefined; }
      ${reads.join(" ")} p += n;`;
  }
}

export function compileDecoder(type: MessageType): Decode {
  return generate("b, s, e", new DecoderSource(false).message(type), { ...READ_SCOPE, cursor });
}

export function compileTracer(type: MessageType): Trace {
  const F = Object.fromEntries(allFields(type.fields).map((field) => [field.id, field]));
  return generate("b, s, e, tracer", new DecoderSource(true).message(type), { ...READ_SCOPE, cursor, F });
}
