import type { CaptureEvent } from "../../engine/events.js";
import type { Value } from "../../schema/model.js";
import { containsTest, matchesTest, numberOf, type Order, orderOf, type Test } from "./comparisons.js";
import { type FieldCatalogue, FilterError, type FilterField } from "./fields.js";
import { type Token, tokenize } from "./tokens.js";

export type Filter = (event: CaptureEvent) => boolean;

const MAX_FILTER_LENGTH = 4000;
const MAX_DEPTH = 100;

/** From the loosest to the tightest. */
const CONNECTIVES: readonly [symbol: string, join: (a: Filter, b: Filter) => Filter][] = [
  ["||", (a, b) => (event) => a(event) || b(event)],
  ["^^", (a, b) => (event) => a(event) !== b(event)],
  ["&&", (a, b) => (event) => a(event) && b(event)],
];

const RELATIONS: Readonly<Record<string, (order: Order) => Test>> = {
  "==": (order) => (value) => order(value) === 0,
  "===": (order) => (value) => order(value) === 0,
  "!=": (order) => (value) => order(value) !== 0,
  "!==": (order) => (value) => order(value) !== 0,
  "<": (order) => (value) => order(value) < 0,
  "<=": (order) => (value) => order(value) <= 0,
  ">": (order) => (value) => order(value) > 0,
  ">=": (order) => (value) => order(value) >= 0,
};

/** A field can have several values, as `ip.addr` has. One that is absent fails every test. */
function quantified({ read }: FilterField, test: Test, needsAll = false): Filter {
  return (event) => {
    const values = read(event);
    if (!Array.isArray(values)) return values !== undefined && test(values as Value);
    return needsAll ? values.length > 0 && values.every(test) : values.some(test);
  };
}

class Parser {
  private at = 0;
  private depth = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly catalogue: FieldCatalogue,
  ) {}

  parse(): Filter {
    const filter = this.connected(0);
    return this.tokens[this.at].kind === "end" ? filter : this.fail("&&, || or the end");
  }

  private fail(expected: string): never {
    const { kind, text, position } = this.tokens[this.at];
    throw new FilterError(
      `expected ${expected}, but ${kind === "end" ? "the filter ends" : `found ${text}`}`,
      position,
    );
  }

  private takes(symbol: string): boolean {
    const { kind, text } = this.tokens[this.at];
    const isThere = kind === "symbol" && text === symbol;
    if (isThere) this.at++;
    return isThere;
  }

  private connected(level: number): Filter {
    if (level === CONNECTIVES.length) return this.unary();
    const [symbol, join] = CONNECTIVES[level];
    let filter = this.connected(level + 1);
    while (this.takes(symbol)) filter = join(filter, this.connected(level + 1));
    return filter;
  }

  private unary(): Filter {
    if (++this.depth > MAX_DEPTH) this.fail("less nesting");
    let filter: Filter;
    if (this.takes("!")) {
      const inner = this.unary();
      filter = (event) => !inner(event);
    } else if (this.takes("(")) {
      filter = this.connected(0);
      if (!this.takes(")")) this.fail(")");
    } else filter = this.test();
    this.depth--;
    return filter;
  }

  private literal(): Token {
    const { kind } = this.tokens[this.at];
    return kind === "word" || kind === "string" ? this.tokens[this.at++] : this.fail("a value");
  }

  private test(): Filter {
    const { kind, text, position } = this.tokens[this.at];
    if (kind !== "word") this.fail("a field");
    this.at++;
    const named = this.catalogue.get(text, position);
    const isMasked = this.takes("&");
    const field = isMasked ? this.masked(named) : named;
    const relation = Object.keys(RELATIONS).find((symbol) => this.takes(symbol));
    if (relation)
      return quantified(
        field,
        RELATIONS[relation](orderOf(this.literal(), field)),
        relation === "!=" || relation === "===",
      );
    const searched = field.content ?? field;
    if (this.takes("contains")) return quantified(searched, containsTest(this.literal(), searched));
    if (this.takes("matches")) return quantified(searched, matchesTest(this.literal(), searched));
    if (this.takes("in")) return quantified(field, this.set(field));
    if (!this.takes("!")) return quantified(field, (value) => !isMasked || value !== 0);
    if (!this.takes("in")) this.fail("in");
    const isMember = this.set(field);
    return quantified(field, (value) => !isMember(value), true);
  }

  private masked(field: FilterField): FilterField {
    const token = this.literal();
    if (field.kind !== "number") throw new FilterError("& works on numbers", token.position);
    const mask = Number(numberOf(token, field));
    return {
      kind: "number",
      read: (event) => [field.read(event) ?? []].flat().map((value) => (Number(value) & mask) >>> 0),
    };
  }

  private set(field: FilterField): Test {
    if (!this.takes("{")) this.fail("{");
    const ranges: Order[][] = [];
    do {
      const low = orderOf(this.literal(), field);
      ranges.push([low, this.takes("..") ? orderOf(this.literal(), field) : low]);
      this.takes(",");
    } while (!this.takes("}"));
    return (value) => ranges.some(([low, high]) => low(value) >= 0 && high(value) <= 0);
  }
}

/** Compiles the everyday part of Wireshark's display filter syntax. Throws a FilterError. */
export function compileFilter(text: string, catalogue: FieldCatalogue): Filter {
  if (text.length > MAX_FILTER_LENGTH) throw new FilterError(`a filter has at most ${MAX_FILTER_LENGTH} characters`);
  return text.trim() ? new Parser(tokenize(text), catalogue).parse() : () => true;
}
