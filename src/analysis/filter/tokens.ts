import { FilterError } from "./errors.js";

export interface Token {
  readonly kind: "symbol" | "word" | "string" | "slice" | "end";
  /** A word that stands for a symbol, such as "and", is given as the symbol. */
  readonly text: string;
  /** A string's bytes, which `\xff` and the like can set directly. */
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
  bitwise_and: "&",
  any: "any",
  all: "all",
  in: "in",
  contains: "contains",
  matches: "matches",
};
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b", f: "\f", v: "\v" };
// A word is a name, a number, an address or a run of bytes. Two dots end it, because they make a range.
const TOKEN =
  /\s*(?:(r?"(?:[^"\\]|\\.)*")|(===|!==|==|!=|~=|<=|>=|&&|\|\||\^\^|\.\.|[<>!(){},&~])|(\[[^\]]*\])|((?:[\w:/+-]|\.(?!\.))+)|(\S)|$)/y;

const ESCAPE = /\\(x[\da-fA-F]{1,2}|[0-3][0-7]{2}|[0-7]{1,2}|u[\da-fA-F]{4}|.)/u;

/** A hex or octal escape stands for a byte, and all else for its UTF-8. */
function unescaped(code: string, position: number): string | number {
  if (/^[0-7]/.test(code)) return Number.parseInt(code, 8);
  if (/^["'?\\]$/.test(code)) return code;
  if (ESCAPES[code]) return ESCAPES[code];
  if (code.length === 1 || !/^[xu]/.test(code))
    throw new FilterError(
      `\\${code} is not an escape; in a pattern, write \\\\${code}, or r before the quotes`,
      position,
    );
  const value = Number.parseInt(code.slice(1), 16);
  return code[0] === "x" ? value : String.fromCharCode(value);
}

function unquote(literal: string, position: number): Pick<Token, "text" | "bytes"> {
  const parts = literal.startsWith("r")
    ? [literal.slice(2, -1)]
    : literal
        .slice(1, -1)
        .split(ESCAPE)
        .map((part, index) => (index % 2 ? unescaped(part, position) : part));
  const utf8 = new TextEncoder();
  return {
    text: parts.map((part) => (typeof part === "number" ? String.fromCharCode(part) : part)).join(""),
    bytes: Uint8Array.from(parts.flatMap((part) => (typeof part === "number" ? part : [...utf8.encode(part)]))),
  };
}

export function refuse({ kind, text, position }: Token, expected: string): never {
  throw new FilterError(`${kind === "string" ? JSON.stringify(text) : text} is not ${expected}`, position);
}

export function tokenize(filter: string): Token[] {
  const tokens: Token[] = [];
  for (TOKEN.lastIndex = 0; tokens.at(-1)?.kind !== "end"; ) {
    const [, literal, symbol, slice, word, stray] = TOKEN.exec(filter) as RegExpExecArray;
    const text = literal ?? symbol ?? slice ?? word ?? stray ?? "";
    const position = TOKEN.lastIndex - text.length;
    if (stray) {
      const advice = {
        '"': "this quote is never closed",
        "=": "write == to compare",
        "|": "write || for or",
        "'": "write text in double quotes",
        "[": "this [ is never closed",
        "*": "podwire's filters have no arithmetic",
        "%": "podwire's filters have no arithmetic",
        "#": "podwire's filters have no layer operator",
        "@": "podwire's filters have no operator for a field's raw bytes",
        $: "podwire's filters have no macros or field references",
      }[stray];
      throw new FilterError(advice ?? `${stray} is not part of the filter syntax that podwire knows`, position);
    }
    const spelled = Object.hasOwn(SPELLINGS, text.toLowerCase()) ? SPELLINGS[text.toLowerCase()] : symbol;
    if (literal) tokens.push({ kind: "string", ...unquote(literal, position), position });
    else
      tokens.push({
        kind: spelled ? "symbol" : slice ? "slice" : word ? "word" : "end",
        text: spelled ?? text,
        position,
      });
  }
  return tokens;
}
