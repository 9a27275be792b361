import { expect, test } from "vitest";
import { Flow } from "../../src/engine/events.js";
import { readMessage } from "../../src/engine/message.js";
import { written } from "../../src/output/byte-writer.js";
import { summaryOf } from "../../src/output/describe.js";
import { detailsOf } from "../../src/output/details.js";
import { jsonFieldsWriters } from "../../src/output/json-fields.js";
import { codecOf } from "../../src/schema/codec.js";
import { encoderOf } from "../../src/schema/encoder.js";
import { NO_CONTEXT } from "../../src/schema/model.js";
import { decoderOf } from "../../src/schema/reader.js";
import { buildTree, fieldsOf } from "../../src/schema/tree.js";
import { caseCount } from "../support/cases.js";
import { randomPayloads, randomProtocol } from "../support/random-schema.js";

const END = { host: "a", port: 1, text: "a:1" };
const FLOW = new Flow("udp", END, END);
const [FIRST, COUNT] = [Number(process.env.FUZZ_FROM ?? 0), caseCount(10_000)];
const PAYLOADS = 25;

const hex = (bytes) => Buffer.from(bytes).toString("hex");

/** As podwire's JSON has it, so that values can be compared as text. */
const asJson = (fields) =>
  JSON.stringify(fields, (_, value) => {
    if (value instanceof Uint8Array) return hex(value);
    return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : value;
  });

const sorted = (text) =>
  JSON.stringify(JSON.parse(text), (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );

function same(what, got, wanted) {
  if (got !== wanted) throw new Error(`${what}:\n${got}\n${wanted}`);
}

/** Returns whether the bytes are a well-formed message. */
function check(protocol, bytes) {
  const type = codecOf(protocol).identify(bytes, 0, bytes.length);
  const message = readMessage(type, FLOW, { frame: 1, time: null }, bytes, 0, bytes.length, NO_CONTEXT);
  const fields = decoderOf(type)(bytes, 0, bytes.length, NO_CONTEXT, 0);
  const tree = buildTree(message);
  same("the tree and the decoder find a fault", tree.problem !== undefined, fields === undefined);
  same("the message is malformed", message.malformed !== undefined && !message.hasBadChecksum, fields === undefined);
  const json = JSON.parse(`{${written((out) => jsonFieldsWriters.get(type)(out, message))}}`).fields;
  same("JSON", sorted(JSON.stringify(json)), sorted(asJson(message.fields)));
  summaryOf(message);
  for (const { offset, size } of detailsOf(message))
    same("a field lies in the message", offset >= 0 && size >= 0 && offset + size <= bytes.length, true);
  if (!fields) return false;
  same("the tree's values", sorted(asJson(fieldsOf(tree.nodes))), sorted(asJson({ ...fields, _raw: undefined })));
  same("encoded again", hex(encoderOf(type)(fields)), hex(bytes));
  return true;
}

test("on random schemas and bytes, every view agrees, and encoding gives the bytes back", () => {
  let wellFormed = 0;
  for (let seed = FIRST; seed < FIRST + COUNT / PAYLOADS; seed++) {
    const protocol = randomProtocol(seed);
    for (const bytes of randomPayloads(seed, PAYLOADS)) {
      try {
        wellFormed += Number(check(protocol, bytes));
      } catch (cause) {
        throw new Error(`seed ${seed}, bytes ${hex(bytes)}, schema ${JSON.stringify(protocol.schema)}`, { cause });
      }
    }
  }
  expect(wellFormed).toBeGreaterThan(COUNT / 3);
}, 3_600_000);
