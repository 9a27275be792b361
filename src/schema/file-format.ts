// The shape of a user's schema file. It validates files, and the JSON Schema for editors is made from it.
import * as v from "valibot";
import { ENCODINGS, FIELD_TYPES, type FieldSchema } from "./types.js";

export const FORMAT_VERSION = 1;
const MAX_EXTENT = 1 << 20;

const about = <Schema extends v.GenericSchema>(
  description: string,
  schema: Schema,
): v.GenericSchema<v.InferInput<Schema>, v.InferOutput<Schema>> => v.pipe(schema, v.description(description));
const text = (limit: number): v.GenericSchema<string> =>
  v.pipe(
    v.string("write text, in quotes if it looks like a number"),
    v.maxLength(limit, `write at most ${limit} characters`),
  );
const whole = (min: number, max: number): v.GenericSchema<number> => {
  const advice = `write a whole number from ${min} to ${max}`;
  return v.pipe(v.number(advice), v.integer(advice), v.minValue(min, advice), v.maxValue(max, advice));
};
const list = <Item extends v.GenericSchema>(item: Item): v.ArraySchema<Item, string> =>
  v.array(item, "write a list: [a, b], or a line with - for each");
const oneOf = <const Choices extends readonly string[]>(choices: Choices): v.PicklistSchema<Choices, string> =>
  v.picklist(choices, `write one of ${choices.join(", ")}`);

const name = text(64);
const expression = text(1000);
const flag = v.boolean("write true or false");
const endian = oneOf(["little", "big"]);
const values = v.record(name, whole(-(2 ** 31), 2 ** 32 - 1), "write field: value pairs");
const numberKey = v.pipe(v.string(), v.regex(/^(0|-?[1-9]\d{0,9})$/, "write a whole number before the colon"));
const names = v.record(numberKey, text(100), "write value: name pairs");
const enumUse = about(
  "Names for values: a table, or the name of one under the protocol's enums.",
  v.union([name, names], "write value: name pairs, or the name of an enum"),
);
const extent = v.union([whole(0, MAX_EXTENT), expression], "write a number, an earlier field, an expression, or rest");
const described = {
  doc: v.optional(text(2000)),
  inferred: v.optional(about("Worked out from traffic, not recorded anywhere.", flag)),
};

const field: v.GenericSchema<FieldSchema> = v.strictObject({
  name,
  type: oneOf(FIELD_TYPES),
  endian: v.optional(endian),
  size: v.optional(about("Of bytes and text: a number, an expression over earlier fields, or rest.", extent)),
  count: v.optional(about("Makes the field an array: a number, an expression over earlier fields, or rest.", extent)),
  when: v.optional(about("The field is there only if this holds.", expression)),
  optional: v.optional(about("The field is there only if the message has bytes left.", flag)),
  enum: v.optional(enumUse),
  flags: v.optional(about("Bit number to name.", names)),
  bits: v.optional(
    list(v.strictObject({ name, mask: whole(1, 2 ** 32 - 1), enum: v.optional(enumUse), ...described })),
  ),
  hex: v.optional(flag),
  encoding: v.optional(oneOf(ENCODINGS)),
  fields: v.optional(about("Of a struct.", list(v.lazy(() => field)))),
  volatile: v.optional(about("Differs from run to run, so compare ignores it.", flag)),
  ...described,
});

const message = v.strictObject({
  name: about("A new message, or an existing one to add to.", name),
  match: v.optional(about("Field values that identify the message.", values)),
  where: v.optional(about("Conditions that must hold as well.", list(expression))),
  typical: v.optional(list(expression)),
  fields: v.optional(about("What follows the header.", list(field))),
  summary: v.optional(about("Text with {field} placeholders, for the timeline.", text(1000))),
  usual: v.optional(about("What a real sender puts in other fields.", values)),
  guess: v.optional(values),
  response: v.optional(about("The message that answers this one.", name)),
  routine: v.optional(
    about("It is sent over and over, and is news only when one of these fields changes.", list(text(200))),
  ),
  ...described,
});

const color = v.pipe(v.string(), v.regex(/^#[\da-fA-F]{6}$/, 'write a colour such as "#2b2f3a"'));
const transfer = v.strictObject({
  name,
  message: name,
  offset: name,
  offsetUnit: v.optional(whole(1, MAX_EXTENT)),
  length: name,
  total: v.union([name, whole(1, 16 * MAX_EXTENT)]),
  data: name,
  chunkSize: v.optional(whole(1, MAX_EXTENT)),
  content: v.optional(
    v.variant(
      "format",
      [
        v.strictObject({
          format: v.literal("ini"),
          encoding: oneOf(ENCODINGS),
          section: text(100),
          headline: list(text(100)),
        }),
        v.strictObject({
          format: v.literal("grid"),
          width: whole(1, 1024),
          colors: v.pipe(list(color), v.maxLength(255)),
        }),
      ],
      "write ini or grid",
    ),
  ),
  acknowledgement: v.optional(v.strictObject({ name, match: values, guess: v.optional(values) })),
  ...described,
});

const ports = v.optional(list(whole(0, 65535)));
const protocol = v.strictObject({
  name: about(
    "A new protocol, or an existing one to add to.",
    v.pipe(v.string(), v.regex(/^[a-z][a-z0-9_]{0,31}$/, "write a name in lower-case letters, digits and _")),
  ),
  title: v.optional(text(100)),
  endian: v.optional(endian),
  on: v.optional(
    about(
      "Ports, IPX sockets or netchan channels.",
      v.strictObject({ tcp: ports, udp: ports, ipx: ports, netchan: v.optional(list(whole(0, 255))) }),
    ),
  ),
  enums: v.optional(v.record(name, names)),
  header: v.optional(about("What every message starts with.", list(field))),
  length: v.optional(
    about(
      "A message is field + add bytes long.",
      v.strictObject({ field: text(200), add: v.optional(whole(-MAX_EXTENT, MAX_EXTENT)) }),
    ),
  ),
  where: v.optional(about("Conditions that hold for every header.", list(expression))),
  typical: v.optional(about("Conditions that hold for most headers.", list(expression))),
  messages: v.optional(v.pipe(list(message), v.maxLength(1000, "write at most 1000 messages"))),
  unknown: v.optional(
    v.strictObject({
      name: v.optional(name),
      field: v.optional(name),
      summary: v.optional(text(1000)),
      identity: v.optional(list(text(200))),
      malformed: v.optional(flag),
    }),
  ),
  transfers: v.optional(list(transfer)),
  ...described,
});

export const SCHEMA_FILE = v.strictObject({
  $schema: v.optional(v.string()),
  version: about(
    "The version of this file format.",
    v.literal(FORMAT_VERSION, `this podwire reads only version ${FORMAT_VERSION}; write that, or upgrade podwire`),
  ),
  protocols: list(protocol),
});

/** A protocol as a user gives it: a whole one, or additions to one that exists. */
export type ProtocolEntry = v.InferOutput<typeof protocol>;

/** The keys that belong in a map, by the key that leads to it or to its list. */
export const KEYS: Readonly<Record<string, readonly string[]>> = {
  "": Object.keys(SCHEMA_FILE.entries).slice(1),
  protocols: Object.keys(protocol.entries),
  messages: Object.keys(message.entries),
  transfers: Object.keys(transfer.entries),
  ...Object.fromEntries(
    ["fields", "header"].map((key) => [key, Object.keys((field as unknown as typeof message).entries)]),
  ),
  on: ["tcp", "udp", "ipx", "netchan"],
};
