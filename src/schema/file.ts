import { closest, distance } from "fastest-levenshtein";
import * as v from "valibot";
import { Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { SchemaFileError, type SchemaPath } from "./errors.js";
import { FORMAT_VERSION, KEYS, type ProtocolEntry, SCHEMA_FILE } from "./file-format.js";

const MAX_DEPTH = 32;
const MAX_QUOTED = 60;
/** What a line that is not valid YAML often holds. The parser's own words do not name these causes. */
const SYNTAX_ADVICE = [
  [/^```/, "remove the lines with ```"],
  [/\u00a0/, "the line has a no-break space, as text from a web page can; type a plain space"],
  [/:\s*\{[^:]*$/, "put text that starts with { in quotes"],
] as const;

export interface SchemaFile {
  readonly protocols: readonly ProtocolEntry[];
  /** An error that names the file, and the line of a path in it. */
  mistake(path: SchemaPath, problem: string): SchemaFileError;
}

function adviceOn(issue: v.BaseIssue<unknown>, path: SchemaPath): string {
  const last = path.at(-1);
  // The keys of `types` and `cases` are the user's own words.
  const owner =
    path
      .slice(0, -1)
      .findLast((key, n) => typeof key === "string" && path[n - 1] !== "types" && path[n - 1] !== "cases") ?? "";
  const received = issue.received.length > MAX_QUOTED ? `${issue.received.slice(0, MAX_QUOTED)}...` : issue.received;
  if (issue.type !== "strict_object")
    return `${typeof last === "string" ? `${last}: ` : ""}${received} does not fit here; ${issue.message}`;
  if (issue.expected === "Object") return `${received} does not fit here; write key: value pairs`;
  if (issue.expected !== "never")
    return `${last} is missing; add ${last}: ${last === "version" ? FORMAT_VERSION : "..."}`;
  const keys = KEYS[owner] ?? [];
  const nearest = keys.length ? closest(String(last), [...keys]) : "";
  const advice =
    keys.length === 0
      ? "remove it"
      : distance(String(last), nearest) <= 2
        ? `write ${nearest}`
        : `write one of ${keys.join(", ")}`;
  return `there is no key ${last} here; ${advice}`;
}

/** Reads YAML, of which JSON is a part. Throws a SchemaFileError. */
export function parseSchemaFile(text: string, fileName: string): SchemaFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    logLevel: "error",
  });
  const at = (offset: number, problem: string): SchemaFileError => {
    const line = lineCounter.linePos(offset).line || 1;
    return new SchemaFileError(`${fileName}:${line}: ${problem}`, line);
  };

  function mistake(path: SchemaPath, problem: string): SchemaFileError {
    let node: unknown = document.contents;
    let offset = 0;
    for (const key of path) {
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key))
        : undefined;
      node = pair ? pair.value : isSeq(node) ? node.items[Number(key)] : undefined;
      const place = pair?.key ?? node;
      if (isNode(place) && place.range) [offset] = place.range;
    }
    return at(offset, problem);
  }

  const [error] = document.errors;
  if (error) {
    const line = text.split(/\r\n?|\n/)[lineCounter.linePos(error.pos[0]).line - 1] ?? "";
    const [, advice] = SYNTAX_ADVICE.find(([sign]) => sign.test(line)) ?? [];
    throw at(error.pos[0], error.message + (advice ? `; ${advice}` : ""));
  }
  if (!document.contents) throw at(0, `the file is empty; start it with version: ${FORMAT_VERSION}`);
  let data: unknown;
  try {
    visit(document, {
      Node(_, node, parents): void {
        if (parents.length > MAX_DEPTH) throw at(node.range?.[0] ?? 0, "this is nested too deeply");
      },
    });
    // Through JSON, which refuses an alias that holds itself.
    data = JSON.parse(JSON.stringify(document.toJS(), (key, value) => (value === null && key ? undefined : value)));
  } catch (cause) {
    throw cause instanceof SchemaFileError ? cause : at(0, (cause as Error).message.split("\n")[0]);
  }
  const result = v.safeParse(SCHEMA_FILE, data, { abortEarly: true });
  if (result.success) return { protocols: result.output.protocols, mistake };
  const [issue] = result.issues;
  const path = (issue.path ?? []).map(({ key }) => key as string | number);
  throw mistake(path, adviceOn(issue, path));
}

/** A schema file that holds these protocols, with `heading` as a comment. */
export function schemaFileText(protocols: readonly object[], heading: string): string {
  const document = new Document({ version: FORMAT_VERSION, protocols }, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_, { key }): void {
      // The keys of enums and flags need no quotes, unless a number would lose something, as "007" and 2^64 - 1 do.
      if (isScalar(key) && /^-?\d+$/.test(String(key.value)) && String(Number(key.value)) === key.value)
        Object.assign(key, { value: Number(key.value), type: "PLAIN" });
    },
    Collection(_, node): void {
      const holdsOnlyScalars = node.items.every((item) =>
        isScalar(isMap(node) ? (item as { value: unknown }).value : item),
      );
      node.flow = holdsOnlyScalars && JSON.stringify(node).length < 100;
    },
  });
  return `${heading.replace(/^/gm, "# ")}\n${document.toString({ lineWidth: 120 })}`;
}
