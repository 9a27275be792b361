import { checkName, SchemaError, type SchemaPath } from "../errors.js";
import { allFields, type Field, findPath } from "../model.js";
import type { Owner } from "./owner.js";
import { NO_RANGE, spanOf } from "./ranges.js";

type Mutable<Type> = { -readonly [Key in keyof Type]: Type[Key] };
export type FieldFacts = Pick<Field, "shape" | "schema"> & Partial<Omit<Field, "id" | "name" | "path">>;

export function unknownField(name: string, fields: readonly Field[], path: SchemaPath): SchemaError {
  const names = [...new Set(allFields(fields).map((field) => field.path))];
  const choice = names.length ? `write one of ${names.join(", ")}` : "there is no field before this place";
  return new SchemaError(path, `no field ${JSON.stringify(name)} here; ${choice}`);
}

/** The fields of one record so far, inside those of the records around it. */
export class Scope {
  /** The names in use on the way here. Those of a switch's other cases are free again. */
  taken = new Set<string>();
  /** The list whose last element is being asked about, and whose name then stands for that element. */
  element: Field | undefined = undefined;

  constructor(
    readonly owner: Owner,
    readonly fields: Field[] = [],
    private readonly outer?: Scope,
    private readonly prefix = "",
    readonly isInList = false,
  ) {}

  /** A scope that goes on from here, and leaves this one as it is. */
  fork(): Scope {
    const scope = new Scope(this.owner, [...this.fields], this.outer, this.prefix, this.isInList);
    scope.taken = new Set(this.taken);
    return scope;
  }

  /** The scope of a record's members. If an earlier case has a record of this name, they join its members. */
  inner(name: string): Scope {
    const members = this.sibling(name)?.fields ?? [];
    return new Scope(this.owner, [...members], this, `${this.prefix}${name}.`, this.isInList);
  }

  /** The scope of what is read along with each element of a list. */
  ofElement(): Scope {
    return new Scope(this.owner, [], this, this.prefix, true);
  }

  /** The fields that lead to a name, searched for from the innermost record outwards. */
  find(name: string): Field[] | undefined {
    return findPath(this.fields, name) ?? this.outer?.find(name);
  }

  /** A field that has one value. */
  single(name: string, path: SchemaPath): Field {
    const chain = this.find(name);
    if (!chain) throw unknownField(name, this.visible, path);
    const field = chain[chain.length - 1];
    if (field.shape === "record" || chain.some((each) => each.isList && each !== this.element))
      throw new SchemaError(path, `${name} must be a single value to be used here, not a struct or part of a list`);
    return field;
  }

  /** A field that expressions cannot name, such as padding or a length prefix. */
  hidden(name: string, facts: FieldFacts): Field {
    const id = this.owner.nextFieldId();
    return { id, name, path: this.prefix + name, isList: false, fields: [], range: NO_RANGE, isHidden: true, ...facts };
  }

  declare(name: string, facts: FieldFacts, path: SchemaPath): Field {
    checkName(name, [...path, "name"]);
    if (this.taken.has(name)) throw new SchemaError([...path, "name"], `there is already a field ${name}; rename one`);
    this.taken.add(name);
    const field = { ...this.hidden(name, facts), isHidden: false };
    const namesake = this.fields.find((each) => each.name === name);
    if (namesake) return join(namesake, field, path);
    this.fields.push(field);
    return field;
  }

  private sibling(name: string): Field | undefined {
    const isOfElement = this.outer?.prefix === this.prefix;
    return isOfElement ? this.outer?.sibling(name) : this.fields.find((field) => field.name === name);
  }

  private get visible(): Field[] {
    return [...this.fields, ...(this.outer?.visible ?? [])];
  }
}

/** Fields of one name in several cases of a switch are one field to the views. */
function join(first: Mutable<Field>, second: Field, path: SchemaPath): Field {
  const range = spanOf(...first.range, ...second.range);
  const isSameType = first.schema.type === second.schema.type;
  const mixesSigns = first.shape === "bigint" && range[0] < 0n && range[1] >= 2n ** 63n;
  if (
    first.shape !== second.shape ||
    first.isList !== second.isList ||
    mixesSigns ||
    (first.shape === "address" && !isSameType)
  )
    throw new SchemaError([...path, "name"], `${first.name} is of another type in an earlier case; rename one`);
  first.range = range;
  first.fields = second.fields;
  first.enum = (first.enum ?? second.enum) && { ...second.enum, ...first.enum };
  if (first.width !== second.width) first.width = undefined;
  return first;
}
