import { expect, test } from "vitest";
import { encodeMessage } from "../../src/dissectors/encode.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { encodeTransfer } from "../../src/schema/encoder.js";
import { NO_CONTEXT } from "../../src/schema/model.js";
import { decoderOf } from "../../src/schema/reader.js";
import { buildTree, fieldsOf } from "../../src/schema/tree.js";
import { decode } from "../support/decode.js";
import { CONSOLE, makeEgg, query, response, Wire } from "../support/l4.js";
import { withFields } from "../support/yaml.js";

test("a message cut at any byte gives the fields before the cut", () => {
  const rows = "{ name: width, type: u8 }, { name: cells, type: i16, count: width }";
  const protocols = withFields(
    `{ name: constructor, type: text, size: 5 }, { name: rows, type: struct, count: 2, fields: [${rows}] }`,
  );
  const [type] = protocols[0].messages;
  const bytes = encodeMessage(
    "game",
    "M",
    { constructor: "René", rows: [{ cells: [1, -2] }, { cells: [3] }] },
    protocols,
  );
  const treeUpTo = (end) => buildTree({ type, bytes, start: 0, end, context: NO_CONTEXT, missing: 0 });
  for (let end = 0; end < bytes.length; end++) {
    expect(decoderOf(type)(bytes, 0, end, NO_CONTEXT, 0)).toBeUndefined();
    expect(treeUpTo(end).problem).toMatch(/needs \d+ bytes?, with \d+ left/);
  }
  expect(fieldsOf(treeUpTo(9).nodes)).toEqual({ constructor: "René", rows: [{ width: 2, cells: [1] }] });
});

test("the encoder's defaults are a real console's and pod's bytes", () => {
  expect(encodeMessage("l4", "StateQuery", { timeStamp: 26100 })).toEqual(query());
  expect(encodeMessage("l4", "StateResponse", { timeStamp: 26100 })).toEqual(response());
});

test("an encoded transfer comes back exact", () => {
  const wire = new Wire();
  const chunks = [...encodeTransfer(builtInProtocols()[0].transfers[0], makeEgg(7514))];
  expect(decode([...wire.open(), ...wire.send(CONSOLE, chunks)]).files).toEqual([makeEgg(7514)]);
});

test.each(builtInProtocols().flatMap(({ types }) => types))(
  "$protocol.name $name can be encoded from no values",
  (type) => {
    const bytes = encodeMessage(type.protocol.name, type.name);
    const context = { ...NO_CONTEXT, sender: type.sender ?? 0 };
    const [first] = builtInProtocols().flatMap(({ types }) =>
      types.filter(({ name, protocol }) => name === type.name && protocol.name === type.protocol.name),
    );
    expect(decoderOf(first)(bytes, 0, bytes.length, context, 0)).toBeDefined();
  },
);

test("a varint that is longer than it need be is kept, beside a case that gives its field another type", () => {
  const cases = "{ 0: [{ name: n, type: u8 }], 1: [{ name: n, type: varint }] }";
  const protocols = withFields(`{ name: items, type: struct, count: 2, fields: [{ switch: index, cases: ${cases} }] }`);
  const bytes = Uint8Array.of(1, 0xff, 0);
  const fields = decoderOf(protocols[0].messages[0])(bytes, 0, 3, NO_CONTEXT, 0);
  expect(encodeMessage("game", "M", fields, protocols)).toEqual(bytes);
});
