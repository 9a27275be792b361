import { SchemaError, type SchemaPath } from "../errors.js";
import type { Node } from "../expression.js";
import type { EnumSchema, ProtocolSchema } from "../types.js";

/** `kind` or `kind[channel]`. */
export const REMEMBERED_NAME = /^([A-Za-z]\w*)\s*(?:\[(.+)\])?$/;

function advice(names: readonly string[]): string {
  return names.map((name) => ` or write ${name}`).join("");
}

/** What all the messages of one protocol share while they are lowered: roles, enums, remembered names and field IDs. */
export class Owner {
  readonly isLittle: boolean;
  readonly roles: readonly [string, string];
  readonly carrierPaths: string[] = [];
  private fieldCount = 0;

  constructor(readonly schema: ProtocolSchema) {
    this.isLittle = schema.endian === "little";
    this.roles = [schema.roles?.client ?? "client", schema.roles?.server ?? "server"];
  }

  nextFieldId(): number {
    return this.fieldCount++;
  }

  senderNamed(role: string, path: SchemaPath): number {
    if (this.roles.includes(role)) return this.roles.indexOf(role);
    throw new SchemaError(path, `there is no role ${JSON.stringify(role)}; write ${this.roles.join(" or ")}`);
  }

  enumOf(names: string | EnumSchema | undefined, path: SchemaPath): EnumSchema | undefined {
    if (typeof names !== "string") return names;
    const { enums = {} } = this.schema;
    if (Object.hasOwn(enums, names)) return enums[names];
    throw new SchemaError(path, `no enum ${JSON.stringify(names)}; define it under enums${advice(Object.keys(enums))}`);
  }

  remembered(name: string, path: SchemaPath): Node {
    const { messages, items } = this.schema;
    const keys = [...messages, ...(items?.messages ?? [])].flatMap(({ remember = {} }) => Object.keys(remember));
    const names = new Set(keys.map((key) => REMEMBERED_NAME.exec(key)?.[1] ?? key));
    if (names.has(name)) return { op: "remembered", name };
    throw new SchemaError(path, `no message remembers ${name}; add remember: { ${name}: ... }${advice([...names])}`);
  }

  carried(path: string): Node {
    if (!this.carrierPaths.includes(path)) this.carrierPaths.push(path);
    return { op: "carrier", path };
  }
}
