// Writes a newly named field into the text of a schema file, and leaves the rest of it, comments included, as it is.
import { type Document, isMap, isScalar, isSeq, parseDocument, type YAMLMap, type YAMLSeq } from "yaml";
import type { ByteSpan } from "./readings.js";

/** Types that take a known number of whole bytes, so that other fields can be cut out of them. */
const PLAIN_TYPE = /^([ui](8|16|24|32|64)|f32|f64|ipv4|mac|bytes|text)$/;
const KEYS_OF_A_TYPE = ["type", "endian", "size"];
const KEYS_THAT_NEED_THE_TYPE = ["enum", "flags", "hex", "encoding", "checksum"];

/** Bytes that cannot be named by selecting them. The message says why. */
export class NamingError extends Error {}

/** Where a kind of message is, or will be, in a schema file. */
export interface Home {
  /** With all that a new protocol needs, if it is new. */
  readonly protocol: { readonly name: string; readonly [key: string]: unknown };
  /** The byte order of a field that names none. */
  readonly endian: string;
  readonly isItem: boolean;
  readonly message: { readonly name: string; readonly [key: string]: unknown };
}

export interface PlacedField extends ByteSpan {
  readonly name: string;
}

export interface Naming {
  readonly home: Home;
  /** The fields of the body so far, as they lie in the chosen message. */
  readonly fields: readonly PlacedField[];
  /** The body's size in the longest message of the kind. */
  readonly longest: number;
  readonly span: ByteSpan;
  readonly field: { readonly name: string; readonly type: string; readonly endian?: string; readonly size?: number };
  /** Only messages whose field has this value are to be of the kind. */
  readonly match?: number;
}

/** The list under a key, made if it is missing. One that was empty gets a line for each item. */
function listIn(document: Document, owner: Document | YAMLMap, path: readonly string[]): YAMLSeq {
  if (!owner.getIn(path)) owner.setIn(path, document.createNode([]));
  const list = owner.getIn(path);
  if (!isSeq(list))
    throw new NamingError(`These ${path.at(-1)} are written elsewhere in the schema. Change them there.`);
  if (list.items.length === 0) list.flow = false;
  return list;
}

function named(list: unknown, name: string): YAMLMap[] {
  return isSeq(list) ? list.items.filter((item): item is YAMLMap => isMap(item) && item.get("name") === name) : [];
}

/** The keys' values go on one line each. */
function added(document: Document, list: YAMLSeq, keys: object): YAMLMap {
  const entry = document.createNode(keys) as YAMLMap;
  for (const { value } of entry.items) if (isMap(value) || isSeq(value)) value.flow = true;
  list.add(entry);
  return entry;
}

function messageEntry(document: Document, { protocol, isItem, message }: Home): YAMLMap {
  const path = isItem ? ["items", "messages"] : ["messages"];
  const protocols = listIn(document, document, ["protocols"]);
  const entries = named(protocols, protocol.name);
  const known = entries.flatMap((entry) => named(entry.getIn(path), message.name)).at(-1);
  if (known) return known;
  const entry = entries.at(-1) ?? added(document, protocols, protocol);
  return added(document, listIn(document, entry, path), message);
}

function isPlain(entry: YAMLMap): boolean {
  const size = entry.get("size");
  return (
    PLAIN_TYPE.test(String(entry.get("type"))) &&
    (size === undefined || size === "rest" || typeof size === "number") &&
    !["count", "when", "bits"].some((key) => entry.has(key))
  );
}

/** The entries of the fields that share a byte with the span. */
function overlappedEntries(list: YAMLSeq, overlapped: readonly PlacedField[]): YAMLMap[] {
  return overlapped.map(({ name }) => {
    const [entry] = named(list, name);
    if (list.items.length === 0)
      throw new NamingError(`These bytes belong to ${name}, a built-in field or one of an earlier file.`);
    if (!entry || !isPlain(entry))
      throw new NamingError(`These bytes belong to ${name}. Change that in the schema's text.`);
    return entry;
  });
}

/** A field that keeps its bytes keeps its comments too, and the message's summary and match follow its name. */
function rewrite(message: YAMLMap, entry: YAMLMap, field: Naming["field"]): void {
  const oldName = String(entry.get("name"));
  if (entry.get("type") !== field.type) for (const key of KEYS_THAT_NEED_THE_TYPE) entry.delete(key);
  for (const key of KEYS_OF_A_TYPE) if (field[key as keyof typeof field] === undefined) entry.delete(key);
  for (const [key, value] of Object.entries(field)) if (value !== undefined) entry.set(key, value);
  const [summary, match] = [message.get("summary"), message.get("match")];
  if (typeof summary === "string") message.set("summary", summary.replaceAll(`{${oldName}}`, `{${field.name}}`));
  for (const { key } of isMap(match) ? match.items : [])
    if (isScalar(key) && key.value === oldName) key.value = field.name;
}

/** The named field, with the bytes that are left before and after it as fields of their own. */
function replacement(
  { span, field, fields, longest }: Naming,
  overlapped: readonly PlacedField[],
  isOpenEnded: boolean,
): object[] {
  const [from, to] = [overlapped[0]?.from ?? endOf(fields), overlapped.at(-1)?.to ?? endOf(fields)];
  const gap = (offset: number, size: number | "rest"): object => ({ name: `unknown_${offset}`, type: "bytes", size });
  return [
    ...(from < span.from ? [gap(from, span.from - from)] : []),
    field,
    ...(isOpenEnded && span.to < longest ? [gap(span.to, "rest")] : []),
    ...(!isOpenEnded && span.to < to ? [gap(span.to, to - span.to)] : []),
  ];
}

function endOf(fields: readonly PlacedField[]): number {
  return fields.reduce((end, { to }) => Math.max(end, to), 0);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Throws a NamingError. The result may still be a schema with a mistake, such as a name that is taken. */
export function withNaming(text: string, naming: Naming): string {
  const { span, field, fields } = naming;
  const overlapped = fields.filter(({ from, to }) => from < span.to && to > span.from);
  if (span.from < 0) throw new NamingError("All kinds share the header. Change it in the schema's text.");
  const document = parseDocument(text);
  const message = messageEntry(document, naming.home);
  if (naming.match !== undefined && !message.has("match"))
    message.set("match", document.createNode({}, { flow: true }));
  const list = listIn(document, message, ["fields"]);
  const entries = overlappedEntries(list, overlapped);
  const isOpenEnded = span.to > endOf(fields) || entries.at(-1)?.get("size") === "rest";
  const fresh = replacement(naming, overlapped, isOpenEnded);

  if (entries.length === 1 && fresh.length === 1) rewrite(message, entries[0], field);
  else {
    const nodes = fresh.map((each) => document.createNode(each, { flow: true }));
    const comments = entries.flatMap(({ commentBefore, comment }) => [commentBefore, comment]).filter(Boolean);
    if (comments.length) nodes[0].commentBefore = comments.join("\n");
    const at = entries.length ? list.items.indexOf(entries[0]) : list.items.length;
    list.items = list.items.toSpliced(at, 0, ...nodes).filter((item) => !entries.includes(item as YAMLMap));
  }
  if (naming.match !== undefined) message.setIn(["match", field.name], naming.match);
  return isJson(text) ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 });
}
