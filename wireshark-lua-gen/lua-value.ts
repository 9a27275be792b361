const LINE_WIDTH = 118;
const KEYWORDS = new Set(
  "and break do else elseif end false for function goto if in local nil not or repeat return then true until while".split(
    " ",
  ),
);

/** Lua that the generator itself wrote. Nothing else is ever emitted unquoted. */
export class Code {
  constructor(readonly source: string) {}
}

export type LuaValue =
  | string
  | number
  | boolean
  | undefined
  | Uint8Array
  | Code
  | readonly LuaValue[]
  | LuaTable
  | ReadonlyMap<number, LuaValue>;
export interface LuaTable {
  readonly [key: string]: LuaValue;
}

function quoted(bytes: Uint8Array): string {
  const isPlain = (byte: number): boolean => byte >= 32 && byte < 127 && byte !== 34 && byte !== 92;
  return `"${Array.from(bytes, (byte) => (isPlain(byte) ? String.fromCharCode(byte) : `\\${String(byte).padStart(3, "0")}`)).join("")}"`;
}

export function isIdentifier(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name);
}

function entriesOf(table: object, indent: string): string[] {
  if (Array.isArray(table)) return table.map((item) => toLua(item, indent));
  const entries: [string | number, LuaValue][] = table instanceof Map ? [...table] : Object.entries(table);
  return entries
    .filter(([, value]) => value !== undefined && value !== false)
    .map(
      ([key, value]) =>
        `${typeof key === "string" && isIdentifier(key) ? key : `[${toLua(key)}]`} = ${toLua(value, indent)}`,
    );
}

/** A Lua literal. Keys whose value is undefined or false are left out. */
export function toLua(value: LuaValue, indent = ""): string {
  if (value instanceof Code) return value.source.replaceAll("\n", `\n${indent}`);
  if (value instanceof Uint8Array) return quoted(value);
  if (typeof value === "string") return quoted(new TextEncoder().encode(value));
  if (typeof value !== "object") return String(value ?? "nil");
  const inner = `${indent}  `;
  const entries = entriesOf(value, inner);
  const line = `{ ${entries.join(", ")} }`;
  if (entries.length === 0) return "{}";
  if (!line.includes("\n") && inner.length + line.length <= LINE_WIDTH - 12) return line;
  const rows: string[] = [];
  for (const entry of entries) {
    const row = `${rows.at(-1)} ${entry},`;
    const isShort = !/[\n{]/.test(row) && inner.length + row.length <= LINE_WIDTH;
    if (rows.length && isShort) rows[rows.length - 1] = row;
    else rows.push(`${entry},`);
  }
  return `{\n${rows.map((row) => inner + row).join("\n")}\n${indent}}`;
}
