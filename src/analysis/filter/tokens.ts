import { FilterError } from "./fields.js";

export interface Token {
  readonly kind: "symbol" | "word" | "string" | "end";
  /** A word that stands for a symbol, such as "and", is given as the symbol. */
  readonly text: string;
  /** Of a string. */
  readonly bytes?: Uint8Array;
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
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b", f: "\f", v: "\v" };
// A word is a name, a number, an address or a run of bytes. Two dots end it, because they make a range.
const TOKEN =
  /\s*(?:(r?"(?:[^"\\]|\\.)*")|(===|!==|==|!=|~=|<=|>=|&&|\|\||\^\^|\.\.|[<>!(){},&~])|((?:[\w:/+-]|\.(?!\.))+)|(\S)|$)/y;

const ESCAPE = /\\(x[\da-fA-F]{1,2}|[0-3][0-7]{2}|[0-7]{1,2}|u[\da-fA-F]{4}|.)/u;

/** A hex or octal escape stands for a byte, and all else for its UTF-8. */
function unescaped(code: string): string | number {
  if (/^[0-7]/.test(code)) return Number.parseInt(code, 8);
  if (!/^[xu]./.test(code)) return ESCAPES[code] ?? code;
  const value = Number.parseInt(code.slice(1), 16);
  return code[0] === "x" ? value : String.fromCharCode(value);
}

function unquote(literal: string): Pick<Token, "text" | "bytes"> {
  const parts = literal.startsWith("r")
    ? [literal.slice(2, -1)]
    : literal
        .slice(1, -1)
        .split(ESCAPE)
        .map((part, index) => (index % 2 ? unescaped(part) : part));
  const utf8 = new TextEncoder();
  return {
    text: parts.map((part) => (typeof part === "number" ? String.fromCharCode(part) : part)).join(""),
    bytes: Uint8Array.from(parts.flatMap((part) => (typeof part === "number" ? part : [...utf8.encode(part)]))),
  };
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
    if (literal) tokens.push({ kind: "string", ...unquote(literal), position });
    else tokens.push({ kind: spelled ? "symbol" : word ? "word" : "end", text: spelled ?? text, position });
  }
  return tokens;
}
