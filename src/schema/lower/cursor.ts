import { SchemaError, type SchemaPath } from "../errors.js";
import type { Expression } from "../expression.js";
import type { Field } from "../model.js";
import type { Part, ScalarType, Step } from "../steps.js";
import type { FieldSchema } from "../types.js";
import { scalarRange, scalarShape, scalarType } from "./field-types.js";
import { advanced, type Position, scalarSize } from "./layout.js";
import { arithmetic, constant, HERE, peek } from "./operations.js";
import { parseExpression } from "./parse-expression.js";
import type { FieldFacts, Scope } from "./scope.js";

const MAX_FIELDS = 1000;
/** Each level takes four of the 200 local variables that Lua allows a function of the Wireshark plugin. */
const MAX_DEPTH = 45;

/** The settings under which one list of fields is lowered. */
export interface Setting {
  readonly scope: Scope;
  readonly isLowFirst: boolean;
  /** The fields are in every such message, once, so a fixed position is a fixed place. */
  readonly isAlways: boolean;
  /** The named types that are being expanded, to refuse one that holds itself. */
  readonly within: readonly string[];
  /** Counts the fields of the whole message. All its cursors share this object. */
  readonly tally: { fields: number };
}

/** Collects the steps of a list of fields, and follows the position that they reach. */
export class Cursor {
  readonly steps: Step[] = [];

  constructor(
    readonly setting: Setting,
    public position: Position,
    private readonly depth = 0,
  ) {}

  /** For steps that go inside one of this cursor's. */
  nested(changes: Partial<Setting> = {}, position: Position = this.position): Cursor {
    return new Cursor({ ...this.setting, ...changes }, position, this.depth + 1);
  }

  /** The byte offset of the next field, where the schema fixes it. */
  get offset(): number | undefined {
    const { bits } = this.position;
    return bits === undefined || !this.setting.isAlways ? undefined : Math.floor(bits / 8);
  }

  get here(): Expression {
    const { bits } = this.position;
    return bits === undefined ? HERE : constant(Math.ceil(bits / 8));
  }

  parse(source: string | number, path: SchemaPath, finish: (expression: Expression) => Expression): Expression {
    return parseExpression(source, this.setting.scope, path, this.here, finish);
  }

  countField(path: SchemaPath): void {
    if (++this.setting.tally.fields > MAX_FIELDS)
      throw new SchemaError(path, `a message has at most ${MAX_FIELDS} fields; use a list or bytes`);
    if (this.depth > MAX_DEPTH)
      throw new SchemaError(path, `structs, lists and conditions nest at most ${MAX_DEPTH} deep; flatten a type`);
  }

  /** Adds a step that takes whole bytes: `size` of them, if that is fixed. */
  addBytes(step: Step, size: number | undefined): void {
    this.steps.push(step);
    this.position = size === undefined ? { bits: undefined, phase: 0 } : advanced(this.position, 8 * size);
  }

  /** Moves on to the next whole byte. */
  align(): void {
    const { bits, phase } = this.position;
    if (phase === 0) return;
    const type = { kind: "spareBits", isLittle: this.setting.isLowFirst } as const;
    const field = this.setting.scope.hidden("padding", this.factsOf(type, { type: "padding" }));
    this.steps.push({ op: "scalar", field, type, parts: [] });
    this.position = { bits: bits === undefined ? undefined : 8 * Math.ceil(bits / 8), phase: 0 };
  }

  /** The scalar that a field's type names, if it does. Moves on to where that starts. */
  beginScalar(schema: FieldSchema): ScalarType | undefined {
    const { scope, isLowFirst } = this.setting;
    const type = scalarType(schema, scope.owner.isLittle, isLowFirst, this.position.phase === 0);
    if (type && type.kind !== "bits") this.align();
    return type;
  }

  factsOf(type: ScalarType, schema: FieldSchema): FieldFacts {
    const [least, most] = scalarSize(type);
    const width = least === most && type.kind !== "bits" ? least / 8 : undefined;
    const [shape, range] = [scalarShape(type), scalarRange(type)];
    return { shape, range, width, offset: this.offset, place: this.placeOf(type), schema };
  }

  addScalar(field: Field, type: ScalarType, parts: readonly Part[] = []): void {
    const [least, most] = scalarSize(type);
    this.steps.push({ op: "scalar", field, type, parts });
    this.position = least === most ? advanced(this.position, least) : { bits: undefined, phase: 0 };
  }

  private placeOf(type: ScalarType): Expression | undefined {
    const { offset } = this;
    if (offset === undefined) return undefined;
    const unsigned = (size: number, isLittle: boolean): Expression =>
      peek(constant(offset), { kind: "integer", size, isSigned: false, isLittle }, true);
    if (type.kind === "integer") return peek(constant(offset), type, true);
    if (type.kind === "ipv4" || type.kind === "mac") return unsigned(scalarSize(type)[0] / 8, false);
    if (type.kind !== "bits" || type.isSigned || type.count > 25) return undefined;
    const phase = this.position.phase as number;
    const size = Math.ceil((phase + type.count) / 8);
    return bitsOf(unsigned(size, type.isLittle), type.isLittle ? phase : 8 * size - phase - type.count, type.count);
  }
}

export function bitsOf(whole: Expression, shift: number, count: number): Expression {
  return arithmetic("&", arithmetic(">>", whole, constant(shift)), constant(2 ** count - 1));
}
