import { FilterError } from "./fields.js";

export interface Token {
  readonly kind: "symbol" | "word" | "string" | "end";
  /** A word that stands for a symbol, such as "and", is given as the symbol. */
  readonly text: string;
  readonly position: number;
}

const SPELLINGS: Readonly<Record<string, string>> = {
  and: "&&",
  or: "||",
  xor: "^^",
  not: "!",
  eq: "==",
  any_eq: "==",
  ne: "!=",
  all_ne: "!=",
  all_eq: "===",
  any_ne: "!==",
  "~=": "!==",
  gt: ">",
  lt: "<",
  ge: ">=",
  le: "<=",
  "~": "matches",
  in: "in",
  contains: "contains",
  matches: "matches",
};
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", 0: "\0" };
// A word is a name, a number, an address or a run of bytes. Two dots end it, because they make a range.
const TOKEN =
  /\s*(?:(r?"(?:[^"\\]|\\.)*")|(===|!==|==|!=|~=|<=|>=|&&|\|\||\^\^|\.\.|[<>!(){},&~])|((?:[\w:/+-]|\.(?!\.))+)|(\S)|$)/y;

function unquote(literal: string): string {
  if (literal.startsWith("r")) return literal.slice(2, -1);
  return literal
    .slice(1, -1)
    .replace(/\\(x[\da-f]{2}|.)/gi, (_, code: string) =>
      code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
    );
}

export function tokenize(filter: string): Token[] {
  const tokens: Token[] = [];
  for (TOKEN.lastIndex = 0; tokens.at(-1)?.kind !== "end"; ) {
    const [, literal, symbol, word, stray] = TOKEN.exec(filter) as RegExpExecArray;
    const text = literal ?? symbol ?? word ?? stray ?? "";
    const position = TOKEN.lastIndex - text.length;
    if (stray) {
      const advice = {
        '"': "this quote is never closed",
        "=": "write == to compare",
        "|": "write || for or",
        "'": "write text in double quotes",
      }[stray];
      throw new FilterError(advice ?? `${stray} is not part of the filter syntax that podwire knows`, position);
    }
    const spelled = Object.hasOwn(SPELLINGS, text.toLowerCase()) ? SPELLINGS[text.toLowerCase()] : symbol;
    if (literal) tokens.push({ kind: "string", text: unquote(literal), position });
    else tokens.push({ kind: spelled ? "symbol" : word ? "word" : "end", text: spelled ?? text, position });
  }
  return tokens;
}
