// The shape of a user's schema file. It validates files, and the JSON Schema for editors is made from it.
import * as v from "valibot";
import { CHECKSUMS, type ChecksumName } from "./checksums.js";
import {
  about,
  described,
  either,
  expression,
  flag,
  isMap,
  list,
  MAX_EXTENT,
  name,
  oneOf,
  text,
  whole,
} from "./format-parts.js";
import { TYPE_NAMES } from "./lower/field-types.js";
import { transfer } from "./transfer-format.js";
import { ENCODINGS, type FieldSchema } from "./types.js";

export const FORMAT_VERSION = 1;

const optional = <Schema extends v.GenericSchema>(
  description: string,
  schema: Schema,
): v.OptionalSchema<v.GenericSchema<v.InferInput<Schema>, v.InferOutput<Schema>>, undefined> =>
  v.optional(about(description, schema));

const path = text(200);
const endian = oneOf(["little", "big"]);
const bitOrder = oneOf(["lowFirst", "highFirst"]);
const word = whole(0, 2 ** 32 - 1);
const safe = v.pipe(v.number(), v.safeInteger("write a whole number, in quotes if it has over 53 bits"));
const literal = either((input) => typeof input === "number", safe, text(1000));
const values = v.record(path, literal, "write field: value pairs");
const numberKey = v.pipe(v.string(), v.regex(/^(0|-?[1-9]\d{0,19})$/, "write a whole number before the colon"));
const names = v.record(numberKey, text(100), "write value: name pairs");
const enumUse = optional(
  "Names for values: a table, or the name of one under the protocol's enums.",
  v.union([name, names], "write value: name pairs, or the name of an enum"),
);
const amount = v.union([whole(0, MAX_EXTENT), expression], "write a number, an earlier field, an expression, or rest");
const conditions = either(
  Array.isArray,
  list(expression),
  v.pipe(
    expression,
    v.transform((condition) => [condition]),
  ),
);
const terminator = v.union(
  [safe, v.pipe(text(16), v.nonEmpty()), v.pipe(list(whole(0, 255)), v.nonEmpty(), v.maxLength(16))],
  "write a value, text, or a list of up to 16 bytes",
);
const extentForm = v.strictObject({
  prefix: optional("The type of an integer in front.", name),
  unit: v.optional(whole(1, MAX_EXTENT)),
  until: v.optional(terminator),
  orEnd: v.optional(flag),
  last: optional("A condition that a list's last element meets.", expression),
});
const extent = either(isMap, extentForm, amount);

const checksum = v.strictObject({
  algorithm: oneOf(Object.keys(CHECKSUMS) as ChecksumName[]),
  from: v.optional(amount),
  to: v.optional(amount),
  seed: v.optional(word),
  none: optional("The value of a sender that computes none.", word),
});
const bits = v.strictObject({
  name,
  mask: whole(1, 2 ** 32 - 1),
  enum: enumUse,
  hex: v.optional(flag),
  checksum: v.optional(checksum),
  ...described,
});

const fields: v.GenericSchema<FieldSchema[]> = list(v.lazy(() => field));
const field = v.strictObject({
  name: v.optional(name),
  type: optional(`${TYPE_NAMES.join(", ")}, u or i with any number of bits, or a named type.`, name),
  value: optional("In place of a type: an expression that the field is computed from.", literal),
  endian: v.optional(endian),
  bitOrder: v.optional(bitOrder),
  size: optional("In bytes: a number, an expression, rest, { prefix: u8 } or { until: 0 }.", extent),
  align: optional("Padding reaches to the next multiple of this.", whole(1, MAX_EXTENT)),
  count: optional("Makes the field a list: a number, an expression, rest, { prefix }, { until } or { last }.", extent),
  when: optional("The field is there only if this holds.", expression),
  optional: optional("The field is there only if the message has bytes left.", flag),
  enum: enumUse,
  flags: optional("Bit number to name.", names),
  bits: v.optional(list(bits)),
  hex: v.optional(flag),
  encoding: v.optional(oneOf([...ENCODINGS, "utf16"])),
  fields: optional("Of a struct.", fields),
  checksum: v.optional(checksum),
  volatile: optional("Differs from run to run, so compare ignores it.", flag),
  switch: optional("An expression whose value picks one of the cases.", expression),
  cases: optional(
    "A value, or default, to the fields that follow.",
    v.record(text(100), fields, "write value: [fields] pairs"),
  ),
  ...described,
});

const handOn = {
  keys: optional("Expressions whose values other protocols bind to.", list(expression)),
  table: v.optional(name),
  as: optional("In place of keys: a protocol's name, ethernet, or items.", name),
};
const payload = v.strictObject({ field: name, ...handOn });
const fragments = v.strictObject({
  name,
  id: list(path),
  index: expression,
  count: v.optional(expression),
  last: v.optional(expression),
});

const message = v.strictObject({
  name: about("A new message, or an existing one to add to.", name),
  match: optional("Field values that identify the message.", values),
  where: optional("Conditions that must hold as well.", conditions),
  from: optional("Only this role sends it.", name),
  usuallyFrom: v.optional(name),
  typical: v.optional(conditions),
  fields: optional("What follows the header.", fields),
  summary: optional("Text with {field} placeholders, for the timeline.", text(1000)),
  usual: optional("What a real sender puts in other fields.", values),
  guess: v.optional(values),
  response: optional("The message that answers this one.", name),
  routine: optional("It is sent over and over, and is news only when one of these fields changes.", list(path)),
  asksResend: optional("It asks the other end to send something again.", flag),
  remember: optional(
    "Values for later messages, which read them as remembered.NAME.",
    v.record(path, literal, "write name: expression pairs"),
  ),
  payload: optional("Bytes that are another protocol's.", payload),
  fragments: optional("The payload is one piece of a larger one.", fragments),
  ...described,
});

const length = v.strictObject({
  field: path,
  add: v.optional(whole(-MAX_EXTENT, MAX_EXTENT)),
  unit: v.optional(whole(1, MAX_EXTENT)),
  after: optional("It counts from the end of the field.", flag),
});
const unknown = v.strictObject({
  name: v.optional(name),
  field: v.optional(name),
  encoding: optional("Shows its body as text.", oneOf(ENCODINGS)),
  summary: v.optional(text(1000)),
  identity: v.optional(list(path)),
  malformed: v.optional(flag),
  payload: v.optional(v.strictObject(handOn)),
});
const messages = {
  header: optional("What every message starts with.", fields),
  trailer: optional("What every message ends with.", fields),
  length: optional("A message is field + add bytes long.", length),
  terminator: optional("A message ends with this.", terminator),
  framing: optional("A message ends where its fields do.", oneOf(["layout"])),
  where: optional("Conditions that hold for every header.", conditions),
  typical: optional("Conditions that hold for most headers.", conditions),
  messages: v.optional(v.pipe(list(message), v.maxLength(1000, "write at most 1000 messages"))),
  unknown: v.optional(unknown),
};
const items = v.strictObject(messages);

const roles = v.strictObject({ client: name, server: name });
const addressing = v.strictObject({
  source: path,
  destination: path,
  network: v.optional(name),
  node: name,
  socket: name,
  toRelay: v.optional(list(name)),
});
const connection = v.strictObject({
  request: name,
  accept: name,
  confirm: v.optional(name),
  close: v.optional(list(name)),
  outside: optional("Messages that belong to no connection.", list(name)),
  receiverId: v.optional(path),
  senderId: v.optional(path),
});
const ack = v.strictObject({ message: name, next: expression, when: v.optional(expression) });
const sequence = v.strictObject({
  messages: v.optional(list(name)),
  number: path,
  when: v.optional(expression),
  per: v.optional(expression),
  first: v.optional(word),
  window: v.optional(whole(1, 1024)),
  maxSize: v.optional(whole(1, MAX_EXTENT)),
  ack: v.optional(ack),
});

const protocol = v.strictObject({
  name: about(
    "A new protocol, or an existing one to add to.",
    v.pipe(v.string(), v.regex(/^[a-z][a-z0-9_]{0,31}$/, "write a name in lower-case letters, digits and _")),
  ),
  title: v.optional(text(100)),
  endian: v.optional(endian),
  bitOrder: v.optional(bitOrder),
  on: optional(
    "tcp or udp ports, ethertypes, or the keys of a protocol that carries this one.",
    v.record(name, list(word), "write pairs such as udp: [5000]"),
  ),
  detect: optional("The content decides where it is.", flag),
  signatures: optional(
    "Conditions of which one shows a datagram on another port to be this protocol.",
    list(expression),
  ),
  replaceable: v.optional(flag),
  roles: v.optional(roles),
  quitsSilently: optional("A client leaves without a word.", flag),
  enums: v.optional(v.record(name, names)),
  types: optional("Names for lists of fields, or for a field's keys.", v.record(name, either(isMap, field, fields))),
  ...messages,
  items: optional("The messages inside a payload that has as: items.", items),
  addressing: v.optional(addressing),
  connection: v.optional(connection),
  sequence: v.optional(sequence),
  transfers: v.optional(list(transfer)),
  ...described,
});

export const SCHEMA_FILE = v.strictObject({
  $schema: v.optional(v.string()),
  version: about(
    "The version of this file format.",
    v.literal(
      FORMAT_VERSION,
      `this podwire reads only version ${FORMAT_VERSION}; write that without quotes, or upgrade podwire`,
    ),
  ),
  protocols: list(protocol),
});

/** A protocol as a user gives it: a whole one, or additions to one that exists. */
export type ProtocolEntry = v.InferOutput<typeof protocol>;

const MAPS = {
  protocols: protocol,
  messages: message,
  transfers: transfer,
  ...{ fields: field, header: field, trailer: field, types: field, cases: field, size: extentForm, count: extentForm },
  ...{ bits, checksum, payload, fragments, length, unknown, items, roles, addressing, connection, sequence, ack },
};

/** The keys that belong in a map, by the key that leads to it or to its list. */
export const KEYS: Readonly<Record<string, readonly string[]>> = {
  "": Object.keys(SCHEMA_FILE.entries).slice(1),
  ...Object.fromEntries(Object.entries(MAPS).map(([key, { entries }]) => [key, Object.keys(entries)])),
};
