// Random schemas over the whole language, and random bytes that they can often read.

import { CHECKSUMS } from "../../src/schema/checksums.js";
import { SchemaError } from "../../src/schema/errors.js";
import type { Protocol } from "../../src/schema/model.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import type { FieldSchema, ProtocolSchema } from "../../src/schema/types.js";
import { type Random, seeded } from "../fuzz/mutate.js";

const WHOLE_BYTES = ["u8", "u8", "u8", "i8", "u16", "i16", "u24", "i24", "u32", "i32", "u48", "u64", "i64"];
const IN_BITS = ["u1", "u2", "u3", "u4", "i5", "u7", "u12", "i13", "u33", "i60"];
const OTHER_NUMBERS = ["varint", "varint64", "zigzag", "zigzag64"];
const OPERATORS = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];
const COMPARISONS = ["==", "!=", "<", "<=", ">", ">="];

class SchemaMaker {
  private count = 0;
  readonly types: Record<string, FieldSchema[] | FieldSchema> = {};

  constructor(private readonly random: Random) {}

  pick<Item>(items: readonly Item[]): Item {
    return items[this.random(items.length)];
  }

  chance(oneIn: number) {
    return this.random(oneIn) === 0;
  }

  /** `numbers` are the integer fields in scope. */
  number(numbers: string[], depth = 2): string {
    if (depth === 0 || this.chance(4)) {
      if (numbers.length && !this.chance(4)) return this.pick(numbers);
      return this.pick(["0", "1", "2", "3", "7", "33", "255", "0x80000000", "0xffffffffffffffff", "here", "-5"]);
    }
    const [a, b] = [this.number(numbers, depth - 1), this.number(numbers, depth - 1)];
    if (!this.chance(4)) return `(${a} ${this.pick(OPERATORS)} ${b})`;
    return this.pick([`bitCount(${a})`, `min(${a}, ${b})`, `max(${a}, ${b})`, `~${a}`, `(${a} > 2 ? ${a} : ${b})`]);
  }

  condition(numbers: string[]): string {
    const comparison = `${this.number(numbers, 1)} ${this.pick(COMPARISONS)} ${this.number(numbers, 1)}`;
    return this.pick([
      comparison,
      comparison,
      `${this.number(numbers, 0)} & 1`,
      `!(${comparison}) || ${this.number(numbers, 0)}`,
    ]);
  }

  amount(numbers: string[]) {
    const field = numbers.length ? this.pick(numbers) : "2";
    return this.pick([
      this.random(5),
      field,
      `${field} % 4`,
      `${field} * 2 + 1`,
      { prefix: this.pick(["u8", "varint", "u3"]) },
    ]);
  }

  size(numbers: string[]) {
    if (this.chance(8)) return this.pick(["rest", "rest - 2"]);
    if (!this.chance(3)) return this.amount(numbers);
    return { until: this.pick([0, 0, " ", [1, 0]]), orEnd: this.chance(3) || undefined };
  }

  private integer(name: string): FieldSchema {
    const type = this.pick(this.pick([WHOLE_BYTES, WHOLE_BYTES, WHOLE_BYTES, IN_BITS, OTHER_NUMBERS]));
    const endian = this.chance(5) ? this.pick(["little", "big"] as const) : undefined;
    return { name, type, endian, enum: this.chance(6) ? { 0: "none", 1: "one" } : undefined };
  }

  private value(name: string, numbers: string[], depth: number): FieldSchema {
    const encoding = this.pick(["latin1", "cp437", "macroman", "utf8", "utf16"] as const);
    const kinds: (() => FieldSchema)[] = [
      () => ({ name, type: this.pick(["f32", "f64", "ipv4", "mac"]) }),
      () => ({ name, type: "bytes", size: this.size(numbers) }),
      () => ({ name, type: "text", size: this.size(numbers), encoding }),
      () => ({ name, type: "text", size: this.size(numbers), encoding }),
      () => (this.chance(4) ? { name, type: "decimal", size: 1 } : this.integer(name)),
    ];
    const struct = (): FieldSchema => {
      const fields = this.fields([...numbers], depth - 1);
      const size = this.chance(4) ? this.amount(numbers) : undefined;
      const bitOrder = this.chance(5) ? this.pick(["lowFirst", "highFirst"] as const) : undefined;
      if (!this.chance(3)) return { name, type: "struct", fields, size, bitOrder };
      this.types[`${name}Type`] = fields;
      return { name, type: `${name}Type`, size };
    };
    return this.pick(depth > 0 ? [...kinds, struct, struct] : kinds)();
  }

  private field(numbers: string[], depth: number): FieldSchema {
    const name = `f${this.count++}`;
    const presence = this.chance(5) ? { when: this.condition(numbers) } : this.chance(15) ? { optional: true } : {};
    const number = (field: FieldSchema, ...more: string[]) => {
      numbers.push(name, ...more);
      return { ...field, ...presence };
    };
    switch (this.random(14)) {
      case 0:
        return {
          type: "padding",
          ...(this.chance(2) ? { size: this.amount(numbers) } : { align: this.pick([1, 2, 4]) }),
        };
      case 1:
        return number({ name, value: this.number(numbers, 3) });
      case 2:
        return { name, value: `${this.number(numbers, 1)} ${this.pick(["*", "/"])} 1.5`, ...presence };
      case 3: {
        const bits = [
          { name: `${name}low`, mask: 0x03 },
          { name: `${name}high`, mask: 0xf0 },
        ];
        return number(
          { name, type: this.pick(["u8", "u16", "u32"]), bits, flags: { 2: "lit" } },
          `${name}low`,
          `${name}high`,
        );
      }
      case 4: {
        if (depth === 0) return number(this.integer(name));
        const keys = this.pick([
          ["0", "1", "default"],
          ["1", "default"],
          ["0", "1", "2"],
        ]);
        const cases = keys.map((key) => [key, [this.integer(`${name}any`), ...this.fields([...numbers], depth - 1)]]);
        return { switch: `${this.number(numbers, 1)} % 3`, cases: Object.fromEntries(cases) };
      }
      case 5:
      case 6: {
        const element = this.chance(2) ? this.integer(name) : this.value(name, [...numbers, "index"], depth);
        const count = this.pick([
          this.amount(numbers),
          this.amount(numbers),
          "rest",
          "rest - 1",
          { until: 0 },
          { last: "index >= 2" },
        ]);
        return { ...element, count, ...presence };
      }
      case 7: {
        if (!this.chance(3)) return number(this.integer(name));
        const algorithm = this.pick(Object.keys(CHECKSUMS)) as keyof typeof CHECKSUMS;
        const checksum = { algorithm, ...(this.chance(2) ? { from: 1, to: "packetSize" } : {}) };
        return { name, type: this.pick(["u8", "u16", "u32"]), checksum };
      }
      case 8:
      case 9:
      case 10:
        return { ...this.value(name, numbers, depth), ...presence };
      default:
        return number(this.integer(name));
    }
  }

  fields(numbers: string[], depth: number): FieldSchema[] {
    return Array.from({ length: 1 + this.random(depth === 2 ? 6 : 3) }, () => this.field(numbers, depth));
  }
}

/** A valid schema for datagrams on a UDP port, and its protocol. It depends on its seed alone. */
export function randomProtocol(seed: number, name = "random", port = 7000): Protocol {
  const random = seeded(Math.imul(seed + 1, 0x85ebca6b));
  for (;;) {
    const maker = new SchemaMaker(random);
    const message = (messageName: string) => {
      const numbers = ["kind"];
      const fields = maker.fields(numbers, 2);
      return {
        name: messageName,
        fields,
        where: maker.chance(4) ? [maker.condition(numbers.filter(() => maker.chance(2)))] : undefined,
      };
    };
    const schema: ProtocolSchema = {
      name,
      endian: maker.pick(["little", "big"] as const),
      bitOrder: maker.chance(4) ? maker.pick(["lowFirst", "highFirst"] as const) : undefined,
      on: { udp: [port] },
      types: maker.types,
      header: [{ name: "kind", type: "u8" }],
      trailer: maker.chance(5) ? [{ name: "tail", type: "u16" }] : undefined,
      messages: [{ ...message("First"), match: { kind: 1 } }, message("Second")],
    };
    try {
      // As a file would give it: without the keys that are undefined.
      return resolveProtocol(JSON.parse(JSON.stringify(schema)));
    } catch (error) {
      if (!(error instanceof SchemaError)) throw error;
    }
  }
}

/** Mostly small values, so that lengths fit, with some text and some of anything. */
export function randomPayloads(seed: number, count: number): Uint8Array[] {
  const random = seeded(Math.imul(seed + 1, 0x27d4eb2f));
  return Array.from({ length: count }, () => {
    const wildness = 1 + random(8);
    const byte = () =>
      random(8) >= wildness ? random(3) : [random(256), random(256), 48 + random(10), 32, 255][random(5)];
    return Uint8Array.from({ length: 1 + random(random(2) ? 24 : 80) }, byte);
  });
}
