// Parses Wireshark's display filter syntax, straight into a function.
import {
  comparison,
  containment,
  type Filter,
  isOperand,
  matching,
  membership,
  type Quantifier,
  quantified,
  RELATIONS,
  type Side,
} from "./comparisons.js";
import { FilterError } from "./errors.js";
import type { FieldCatalogue } from "./fields.js";
import { FUNCTIONS, masked, sliced } from "./operands.js";
import { type Token, tokenize } from "./tokens.js";
import type { Operand } from "./values.js";

export type { Filter };

const MAX_FILTER_LENGTH = 4000;
const MAX_DEPTH = 100;

/** From the loosest to the tightest. */
const CONNECTIVES: readonly [symbol: string, join: (a: Filter, b: Filter) => Filter][] = [
  ["||", (a, b) => (event) => a(event) || b(event)],
  ["^^", (a, b) => (event) => a(event) !== b(event)],
  ["&&", (a, b) => (event) => a(event) && b(event)],
];

class Parser {
  private at = 0;
  private depth = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly catalogue: FieldCatalogue,
  ) {}

  parse(): Filter {
    const filter = this.connected(0);
    return this.next.kind === "end" ? filter : this.fail("&&, || or the end");
  }

  private get next(): Token {
    return this.tokens[this.at];
  }

  private fail(expected: string): never {
    const { kind, text, position } = this.next;
    if (kind === "word" && /^[+/-]/.test(text)) throw new FilterError("podwire's filters have no arithmetic", position);
    throw new FilterError(
      `expected ${expected}, but ${kind === "end" ? "the filter ends" : `found ${text}`}`,
      position,
    );
  }

  private isAt(symbol: string, ahead = 0): boolean {
    const token = this.tokens[this.at + ahead];
    return token?.kind === "symbol" && token.text === symbol;
  }

  private takes(symbol: string): boolean {
    const isThere = this.isAt(symbol);
    if (isThere) this.at++;
    return isThere;
  }

  private nested<Result>(parse: () => Result): Result {
    if (++this.depth > MAX_DEPTH) this.fail("less nesting");
    const result = parse();
    this.depth--;
    return result;
  }

  private bracketed<Result>(parse: () => Result): Result {
    const result = this.nested(parse);
    return this.takes(")") ? result : this.fail(")");
  }

  private connected(level: number): Filter {
    if (level === CONNECTIVES.length) return this.unary();
    const [symbol, join] = CONNECTIVES[level];
    let filter = this.connected(level + 1);
    while (this.takes(symbol)) filter = join(filter, this.connected(level + 1));
    return filter;
  }

  private unary(): Filter {
    if (this.takes("!")) {
      const inner = this.nested(() => this.unary());
      return (event) => !inner(event);
    }
    return !this.isAtBracketedOperand() && this.takes("(") ? this.bracketed(() => this.connected(0)) : this.test();
  }

  /** In `(flags & 3) == 1`, the brackets hold a value and not a test. */
  private isAtBracketedOperand(): boolean {
    let open = 0;
    for (let ahead = 0; this.at + ahead < this.tokens.length; ahead++) {
      open += Number(this.isAt("(", ahead)) - Number(this.isAt(")", ahead));
      if (open === 0) return [...RELATIONS.keys(), "in", "&"].some((symbol) => this.isAt(symbol, ahead + 1));
    }
    return false;
  }

  private test(): Filter {
    const quantifier = (["any", "all"] as const).find((word) => this.takes(word));
    const isReversed = !this.isAtOperand() && this.isRelation(this.tokens[this.at + 1]) && this.isAtOperand(2);
    if (isReversed) return this.reversedComparison(quantifier);
    const left = this.operand();
    try {
      return this.testOf(left, quantifier);
    } catch (error) {
      if (!(error instanceof FilterError && left.namesakes?.length)) throw error;
      const advice = `where the field has another type, it is called ${left.namesakes.join(" or ")}`;
      throw new FilterError(`${error.message}; ${advice}`, error.position);
    }
  }

  private testOf(left: Operand, quantifier: Quantifier | undefined): Filter {
    const { context } = this.catalogue;
    const operator = this.next;
    const relation = RELATIONS.get(operator.text);
    if (relation && this.takes(operator.text))
      return comparison(
        left,
        operator,
        this.side(),
        { ...relation, quantifier: quantifier ?? relation.quantifier },
        context,
      );
    if (this.takes("contains")) return containment(left, operator, this.side(), quantifier);
    if (this.takes("matches")) return matching(left, operator, this.literal(), context.patterns, quantifier);
    if (this.takes("in")) return quantified(left, membership(left, this.set(), context), quantifier);
    if (this.takes("!")) {
      const isMember = membership(left, this.takes("in") ? this.set() : this.fail("in"), context);
      return quantified(left, (value) => !isMember(value), quantifier ?? "all");
    }
    return quantified(left, left.isTrue ?? (() => true));
  }

  private isRelation(token: Token | undefined): boolean {
    return token?.kind === "symbol" && RELATIONS.has(token.text);
  }

  /** `3 < field` */
  private reversedComparison(quantifier: Quantifier | undefined): Filter {
    const literal = this.literal();
    const operator = this.tokens[this.at++];
    const usual = RELATIONS.get(operator.text) ?? this.fail("a comparison");
    const mirrored = { holds: (order: number) => usual.holds(-order), quantifier: quantifier ?? usual.quantifier };
    return comparison(this.operand(), operator, literal, mirrored, this.catalogue.context);
  }

  private isAtOperand(ahead = 0): boolean {
    const token = this.tokens[this.at + ahead];
    if (token?.kind !== "word") return this.isAt("(", ahead);
    return this.isAt("(", ahead + 1) || this.catalogue.has(token.text);
  }

  private side(): Side {
    return this.isAtOperand() ? this.operand() : this.literal();
  }

  private literal(): Token {
    const { kind } = this.next;
    return kind === "word" || kind === "string" ? this.tokens[this.at++] : this.fail("a value");
  }

  private operand(): Operand {
    let operand = this.takes("(") ? this.bracketed(() => this.operand()) : this.fieldOrCall();
    while (this.next.kind === "slice") operand = sliced(operand, this.tokens[this.at++]);
    while (this.takes("&")) {
      const { position } = this.next;
      const mask = this.side();
      if (isOperand(mask)) throw new FilterError("in podwire's filters, & takes a number and not a field", position);
      operand = masked(operand, mask);
    }
    return operand;
  }

  private fieldOrCall(): Operand {
    const { kind, text, position } = this.next;
    if (kind !== "word") this.fail("a field");
    this.at++;
    if (!this.takes("(")) return this.catalogue.get(text, position);
    const apply = FUNCTIONS.get(text);
    if (!apply) throw new FilterError(`podwire has no ${text}(); it has ${[...FUNCTIONS.keys()].join(", ")}`, position);
    return apply(
      this.bracketed(() => this.operand()),
      position,
    );
  }

  private set(): [low: Token, high: Token][] {
    if (!this.takes("{")) this.fail("{");
    const ranges: [Token, Token][] = [];
    do {
      const low = this.literal();
      ranges.push([low, this.takes("..") ? this.literal() : low]);
      this.takes(",");
    } while (!this.takes("}"));
    return ranges;
  }
}

/** Throws a FilterError. Afterwards the catalogue knows which fields the filter needs. */
export function compileFilter(text: string, catalogue: FieldCatalogue): Filter {
  if (text.length > MAX_FILTER_LENGTH) throw new FilterError(`a filter has at most ${MAX_FILTER_LENGTH} characters`);
  return text.trim() ? new Parser(tokenize(text), catalogue).parse() : () => true;
}
