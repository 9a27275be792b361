import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeMessage } from "../../src/dissectors/encode.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { written } from "../../src/output/byte-writer.js";
import { jsonFieldsWriters } from "../../src/output/json-fields.js";
import { codecOf } from "../../src/schema/codec.js";
import { encoderOf, encodeTransfer } from "../../src/schema/encoder.js";
import { messageType } from "../../src/schema/model.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { buildTree, fieldsOf } from "../../src/schema/tree.js";
import { decode } from "../support/decode.js";
import { CONSOLE, makeEgg, query, response, Wire } from "../support/l4.js";
import { everything, randomMessages } from "../support/schemas.js";

const protocols = [resolveProtocol(everything), ...builtInProtocols()];
const PINNED = { ReceiveEggFile: { sequenceNumber: 2, notationFileLength: 2500, thisMessageLength: 500 } };
const types = protocols.flatMap(({ messages }) => messages).filter((type) => !type.schema.where || type.name in PINNED);

function asJson(_: string, value: unknown) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("hex");
  return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : value;
}

test.each(types)("$protocol.name $name survives encoding and decoding, and every view agrees", (type) => {
  const property = fc.property(randomMessages(type, PINNED[type.name as keyof typeof PINNED]), ({ values, bytes }) => {
    const fields = codecOf(type.protocol).decoderOf(type)(bytes, 0, bytes.length) ?? {};
    for (const { name, when } of type.fields)
      if (name in values && !when && fields[name] !== undefined)
        expect({ value: fields[name] }).toMatchObject({ value: values[name] });
    expect(encoderOf(type)(fields)).toEqual(bytes);
    expect(fieldsOf(buildTree(type, bytes, 0, bytes.length).nodes)).toEqual(fields);
    const json = written((out) => jsonFieldsWriters.get(type)(out, fields));
    expect(JSON.parse(`{${json}}`).fields).toEqual(JSON.parse(JSON.stringify(fields, asJson)));
  });
  fc.assert(property, { seed: 6, numRuns: 100 });
});

test("a message cut at any byte gives the fields before the cut", () => {
  const type = messageType(protocols[0], "Shapes");
  const bytes = encoderOf(type)({ label: "René", rows: [{ cells: [1, -2] }, { cells: [3] }], mode: 1, odd: 7 });
  for (let end = 0; end < bytes.length; end++) {
    expect(codecOf(type.protocol).decoderOf(type)(bytes, 0, end)).toBeUndefined();
    const { problem, claimed } = buildTree(type, bytes, 0, end);
    expect(problem).toMatch(/needs \d+ bytes?, with \d+ left/);
    expect(claimed).toBeLessThanOrEqual(end);
  }
  expect(fieldsOf(buildTree(type, bytes, 0, 26).nodes)).toMatchObject({
    label: "René",
    rows: [{ width: 2, cells: [1] }],
  });
});

test("the encoder's defaults are a real console's and pod's bytes", () => {
  expect(encodeMessage("l4", "StateQuery", { timeStamp: 26100 })).toEqual(query());
  expect(encodeMessage("l4", "StateResponse", { timeStamp: 26100 })).toEqual(response());
});

test("an encoded transfer comes back exact", () => {
  const wire = new Wire();
  const chunks = encodeTransfer(builtInProtocols()[0].transfers[0], makeEgg(7514));
  expect(decode([...wire.open(), ...wire.send(CONSOLE, chunks)]).files).toEqual([makeEgg(7514)]);
});

test.each([
  ["Numbers", { u8: 256 }, "u8 must be a whole number from 0 to 255"],
  ["Numbers", { low: 16 }, "low must be a whole number from 0 to 15"],
  ["Shapes", { n: 2, rows: [] }, "rows has length 0, but the schema asks for 2"],
  ["Shapes", { label: "far too long" }, "label has length 12"],
  ["Shapes", { node: "1.2.3.4" }, "node must be"],
])("the encoder refuses %s %j", (message, fields, cause) => {
  expect(() => encodeMessage("everything", message, fields, protocols)).toThrow(cause);
});

test("the encoder names a field that it does not know, and a text where a number is due", () => {
  expect(() => encodeMessage("thor", "Chat", { plyer: 2 })).toThrow("no field plyer; there are type, player");
  expect(() => encodeMessage("l4", "StateResponse", { applicationState: "waiting" })).toThrow('not "waiting"');
});
