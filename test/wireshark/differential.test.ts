import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import type { Layer, Message } from "../../src/engine/events.js";
import { summaryOf } from "../../src/output/describe.js";
import { allFields, type Field, type Value } from "../../src/schema/model.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { buildTree, type FieldNode } from "../../src/schema/tree.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { decode, samples } from "../support/decode.js";
import { pcapngFile } from "../support/files.js";
import { CONSOLE, Wire } from "../support/l4.js";
import { HOST, Match, unreliable } from "../support/netchan.js";
import { everything, randomMessages } from "../support/schemas.js";
import { bytesIn, column, type Dissected, WIRESHARKS } from "../support/wireshark.js";

const protocols = [resolveProtocol(everything), ...builtInProtocols()];
const plugin = generatePlugin(protocols);
const leaves = new Map(
  protocols
    .flatMap(({ messages, record }) => [...messages, ...(record?.messages ?? [])])
    .flatMap((type) => allFields(type.fields).map((field) => [`${type.protocol.name}.${field.path}`, field] as const))
    .filter(([, field]) => field.type !== "struct"),
);
const NAMES = [...leaves.keys(), "l4.egg.data", "thor.map.data"];

/** One spelling for a value from either side. */
function canonical({ type }: Field, value: Value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("hex");
  if (type === "bytes") return String(value).replace(/^0x|:/g, "");
  if (type === "f32" || type === "f64") return Number(String(value).replace(/inf(inity)?/i, "Infinity")).toPrecision(4);
  return /^[ui]\d/.test(type) ? String(BigInt(value as string)) : String(value);
}

function valuesOf({ type, bytes, start, end }: Message | Layer): [string, string][] {
  const visit = ({ field, value, children, size }: FieldNode): [string, string][] =>
    value === undefined || (size === 0 && field.type === "bytes")
      ? children.flatMap(visit)
      : [[`${type.protocol.name}.${field.path}`, canonical(field, value)]];
  return buildTree(type, bytes, start, end).nodes.flatMap(visit);
}

const layersOf = (layer: Layer | undefined): Layer[] => (layer ? [layer, ...layersOf(layer.outer)] : []);
const theirs = (frames: Dissected[], name: string) =>
  column(frames, name).map((value) => canonical(leaves.get(name) as Field, value));

/** `arrange` evens out a known difference, such as Wireshark showing a message where it was seen, not where it was due. */
function expectAgreement(capture: Uint8Array, frames: Dissected[], arrange = (values: string[]) => values) {
  const decoded = decode(capture, { protocols, hops: true });
  const messages = decoded.messages.filter(({ malformed }) => !malformed?.startsWith("cut off"));
  const ours = messages.flatMap(valuesOf);
  for (const name of leaves.keys()) {
    if (/^(ipx|netchan)\./.test(name)) continue;
    expect(arrange(theirs(frames, name)), name).toEqual(
      arrange(ours.flatMap(([each, value]) => (each === name ? [value] : []))),
    );
  }
  const infos = frames.map(({ info }) => info).join("\n");
  const seen = new Map([...leaves.keys()].map((name) => [name, new Set(theirs(frames, name))]));
  for (const message of messages) {
    // Several messages share their carriers, so these are looked up rather than counted.
    const absent = [message, ...layersOf(message.carrier)]
      .flatMap(valuesOf)
      .filter(([name, value]) => !seen.get(name)?.has(value));
    expect(absent).toEqual([]);
    const line = `${message.message} ${summaryOf({ ...message, repeat: undefined })}`.trimEnd();
    if (!infos.includes(line)) expect(frames[message.frame - 1].info).toContain(line);
  }
  expect([...bytesIn(frames, "l4.egg.data"), ...bytesIn(frames, "thor.map.data")]).toEqual(decoded.files);
}

describe.each(WIRESHARKS)("%s agrees with podwire on every field", (_, dissect) => {
  // A sliced message never becomes whole in either, and has a test of its own.
  test.each([...samples("l4"), ...samples("netchan")].filter(({ name }) => name !== "sliced.pcapng"))(
    "of $path",
    async ({ path }) => {
      const capture = readFileSync(path);
      const frames = await dissect(
        plugin,
        capture,
        NAMES,
        path.endsWith("l4/lossy.pcapng") ? { "tcp.reassemble_out_of_order": "TRUE" } : {},
      );
      const arrange = /both-taps|cooked/.test(path)
        ? (values: string[]) => [...new Set(values)].sort()
        : /lossy/.test(path)
          ? (values: string[]) => values.sort()
          : undefined;
      expectAgreement(capture, frames, arrange);
    },
  );

  test("of random messages", async () => {
    const random = (name: string) =>
      protocols
        .find((protocol) => protocol.name === name)
        ?.messages.filter((type) => !type.schema.where && !(type.isUnknown && name === "thor"))
        .flatMap((type) => fc.sample(randomMessages(type), { seed: 9, numRuns: 25 }).map(({ bytes }) => bytes)) ?? [];
    const [pod, other, match] = [new Wire(), new Wire({ podPort: 7001 }), new Match()];
    const capture = pcapngFile([
      ...pod.open(),
      ...pod.poll(),
      ...pod.send(CONSOLE, random("l4"), 97),
      ...other.open(),
      ...other.send(CONSOLE, random("everything"), 211),
      ...match.open(),
      ...random("thor").flatMap((bytes) => match.data(HOST, 0, unreliable(bytes))),
    ]);
    expectAgreement(capture, await dissect(plugin, capture, NAMES));
  });
});
