import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { encodeMessage } from "../../src/dissectors/encode.js";
import { BUILT_IN_SCHEMAS } from "../../src/dissectors/protocols.js";
import { loadProtocols } from "../../src/input/schema-files.js";
import { summaryOf } from "../../src/output/describe.js";
import { withDecodeAs } from "../../src/schema/decode-as.js";
import { SchemaFileError } from "../../src/schema/errors.js";
import { parseSchemaFile, schemaFileText } from "../../src/schema/file.js";
import { jsonSchemaText } from "../../src/schema/json-schema.js";
import { applySchemaFile } from "../../src/schema/merge.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { caseCount, IS_FULL_RUN } from "../support/cases.js";
import { podwire, scratch, scratchFile } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { pcapngFile } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, Wire } from "../support/l4.js";
import { CLIENT, HOST, Match, unreliable } from "../support/netchan.js";
import { concat, udpFrame } from "../support/packets.js";
import { column, WIRESHARKS_FOR_LONG_RUNS } from "../support/wireshark.js";

const VERSION_1 = "test/schema/version-1.yaml";
const UNKNOWN = "captures/l4/unknown-messages.pcapng";
const load = (text: string) =>
  applySchemaFile(BUILT_IN_SCHEMAS, parseSchemaFile(text, "mine.yaml")).map(resolveProtocol);

describe("a file of format version 1", async () => {
  const protocols = await loadProtocols(VERSION_1);
  const hello = encodeMessage("racer", "Hello", { gear: -1, beam: 1, driver: "Zoë" }, protocols);
  const track = [0, 1].map((index) =>
    encodeMessage("racer", "Track", { index, cells: Uint8Array.of(index, 1) }, protocols),
  );
  const [wire, match] = [new Wire({ podPort: 7100 }), new Match()];
  const frames = [
    ...wire.open(),
    ...wire.send(CONSOLE, [hello, ...track], 5),
    udpFrame({ destinationPort: 7100, payload: concat(hello, hello) }),
    new Match({ socket: 0x4100 }).raw(CLIENT, hello)[0],
    ...match.open(),
    match.data(HOST, 0, unreliable(hello, 9))[0],
  ];

  test("defines a protocol on every transport", () => {
    const { messages, files } = decode(frames, { protocols });
    const hellos = messages.filter(({ message }) => message === "Hello");
    expect(hellos.map(summaryOf)).toEqual(new Array(5).fill('gear=reverse lamps=16 beam=low wheels=2 driver="Zoë"'));
    expect(files).toEqual([Uint8Array.of(0, 1, 1, 1)]);
  });

  test.each(WIRESHARKS_FOR_LONG_RUNS)("reaches %s", async (_, dissect) => {
    const dissected = await dissect(generatePlugin(protocols), pcapngFile(frames), [
      "racer.driver",
      "racer.track.size",
    ]);
    expect([column(dissected, "racer.driver"), column(dissected, "racer.track.size")]).toEqual([
      new Array(5).fill("Zoë"),
      ["4"],
    ]);
  });

  test("pins IDs", () => {
    const pod = new Wire({ podPort: 1601 });
    const eggs = [7, 3].flatMap((messageID) => eggChunks(makeEgg(99), { messageID }));
    const { messages } = decode(
      [
        ...pod.open(),
        ...pod.send(CONSOLE, eggs),
        ...[9, 8].map((messageID) => pod.segment(POD, l4Message({ messageID }))),
      ],
      { protocols },
    );
    expect(messages.map(({ message, inferred }) => inferred ?? message)).toEqual([
      "ReceiveEggFile",
      "Unknown",
      "Unknown",
      "AcknowledgeEggFile",
    ]);
  });

  test("gives a SchemaFileError or loads, however it is mangled", () => {
    const words = readFileSync(VERSION_1, "utf8").split(/\b/);
    const swaps = fc.array(
      fc.tuple(
        fc.nat(words.length - 1),
        fc.oneof(fc.constantFrom(...words), fc.constantFrom("", "__proto__", "-5", "1e99", "null", "*x", "&x ")),
      ),
      { minLength: 1, maxLength: 3 },
    );
    const property = fc.property(swaps, (changes) => {
      try {
        const mangled = load(changes.reduce((all, [at, word]) => all.with(at, word), words).join(""));
        decode(frames, { protocols: mangled }).events.forEach(summaryOf);
      } catch (error) {
        if (!(error instanceof SchemaFileError)) throw error;
        expect(error.message).toMatch(/^mine\.yaml:\d+: /);
      }
    });
    fc.assert(property, { seed: 10, numRuns: caseCount(600) });
  });
});

const START =
  "version: 1\nprotocols:\n  - name: l4\n    messages:\n      - name: M\n        match: { messageID: 99 }\n        fields:\n";

test.each([
  ["protocols: []", "1: version is missing; add version: 1"],
  ["version: 2\nprotocols: []", "1: version: 2 does not fit here; this podwire reads only version 1"],
  [`${START}          - { name: a, type: uint32 }`, '8: type: "uint32" does not fit here; write one of u8, u16'],
  [`${START}          - { name: a, type: u8, cuont: 2 }`, "8: there is no key cuont here; write count"],
  [`${START}          - { name: a, type: text }`, "8: text needs a size"],
  [
    `${START}          - { name: a, type: u8 }\n          - { name: b, type: bytes, size: c }`,
    '9: no field "c" here; write one of clientID',
  ],
  [`${START}          - { name: "a;process.exit()", type: u8 }`, '8: "a;process.exit()" is not a name'],
  [
    `${START}          - { name: a, type: u8, when: "process.exit()" }`,
    '8: in "process.exit()": use only whole numbers',
  ],
  [`${START}          - { name: a, type: u8 }\n        summary: {a} and more`, "put text that starts with { in quotes"],
  ["```yaml\nversion: 1\n```", "remove the lines with ```"],
  ["version:\u00a01\nprotocols: []", "no-break space"],
  [`${START}\t- name: a`, "8: Tabs are not allowed"],
  [START.replace("messageID: 99", "clientID: 4, messageID: 3"), "5: StateQuery comes first"],
  [
    START.replace("name: M", "name: StateQuery").replace("        fields:\n", ""),
    "5: StateQuery exists, with messageID 3",
  ],
  ["version: 1\nprotocols:\n  - name: l5", "3: l5 is a new protocol, so say where it is"],
  [
    "version: 1\nprotocols:\n  - name: l4\n    enums: { state: { 2: x } }",
    "4: no field uses an enum state; l4 has clientID, applicationState",
  ],
])("a mistake gets its line and what to write: %#", (text, advice) => {
  expect(() => load(text)).toThrow(advice);
});

test.each(WIRESHARKS_FOR_LONG_RUNS)("no label becomes code in the decoder or in %s", async (_, dissect) => {
  const label = "\"]]'); os.exit(3) --`$" + "{process.exit(3)}`\\\n*/";
  const fields = [{ name: "end", type: "u8", doc: label, enum: { 1: label } }];
  const message = { name: "function", fields, summary: `${label.replace(/[{}]/g, "")} {end}` };
  const protocols = load(
    JSON.stringify({
      version: 1,
      protocols: [{ name: "evil", title: label, endian: "big", on: { udp: [7200] }, messages: [message] }],
    }),
  );
  const frames = [udpFrame({ destinationPort: 7200, payload: [1] })];
  const summary = summaryOf(decode(frames, { protocols }).messages[0]);
  expect(summary).toContain("os.exit(3) --`$");
  expect((await dissect(generatePlugin(protocols), pcapngFile(frames), []))[0].info).toBe(`function ${summary}`);
});

test("the worked example gives the line in the docs", () => {
  const line = podwire(["decode", UNKNOWN, "--schema", "docs/examples/telemetry.yaml", "-Y", "l4.sample == 4"])
    .lines[0];
  expect(line).toContain("at 242.432, 344.448, -441.15 gait=walking");
  const page = readFileSync("docs/schema.md", "utf8");
  expect(page).toContain(line);
  expect(page).toContain(readFileSync("docs/examples/telemetry.yaml", "utf8"));
});

test("the shipped JSON Schema is current", () => {
  expect(readFileSync("schema/podwire.schema.json", "utf8") === jsonSchemaText(), "run: npm run generate").toBe(true);
});

test("what schema show prints loads under another name, and schema check names a mistake", () => {
  const copy = podwire(["schema", "show", "l4"]).stdout.replace("name: l4", "name: mine");
  expect(podwire(["schema", "check", scratchFile("copy.yaml", copy)])).toMatchObject({
    status: 0,
    stdout: "No mistakes. mine has 4 messages.\n",
  });
  expect(podwire(["schema", "check", scratchFile("bad.yaml", "version: 1")])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^podwire: .*bad\.yaml:1: protocols is missing.*\n$/),
  });
});

describe.runIf(IS_FULL_RUN)("a draft", () => {
  test.each(WIRESHARKS_FOR_LONG_RUNS)("goes from a capture to new fields in decode and in %s", async (_, dissect) => {
    const draft = join(scratch(), "draft.yaml");
    expect(podwire(["discover", UNKNOWN, "--draft", draft]).status).toBe(0);
    const schema = scratchFile("mine.yaml", readFileSync(draft, "utf8").replace("text_4", "vehicle"));
    const vehicles = podwire(["decode", UNKNOWN, "--schema", schema, "-Y", "l4.vehicle", "-e", "l4.vehicle"]).lines;
    expect([vehicles.length, vehicles[0]]).toEqual([120, "vulture"]);
    expect(
      column(
        await dissect(podwire(["lua", "--schema", schema]).stdout, readFileSync(UNKNOWN), ["l4.vehicle"]),
        "l4.vehicle",
      ),
    ).toEqual(vehicles);
    expect(podwire(["discover", UNKNOWN, "--schema", schema]).stdout).toContain("no unknown messages");
  });

  test.each(WIRESHARKS_FOR_LONG_RUNS)(
    "is marked as inferred in JSON, in CSV, in filters and in %s",
    async (_, dissect) => {
      const schema = ["--schema", "docs/examples/telemetry.yaml"];
      const names = ["AcknowledgeEggFile", ...new Array(120).fill("Position")];
      const marked = (format) => podwire(["decode", UNKNOWN, ...schema, "-Y", "l4.inferred", "--format", format]);
      expect(
        marked("json")
          .json()
          .map(({ inferred }) => inferred),
      ).toEqual(names);
      expect(marked("csv").lines[2]).toContain("[inferred]");
      const frames = await dissect(podwire(["lua", ...schema]).stdout, readFileSync(UNKNOWN), ["l4.inferred"]);
      expect(column(frames, "l4.inferred")).toEqual(names);
    },
  );

  test("covers IPX sockets, netchan channels and Thor types, and never replaces an edited file", () => {
    const match = new Match();
    const rounds = Array.from({ length: 9 }, (_, n) => [
      ...new Match({ socket: 0x4444 }).raw(CLIENT, Uint8Array.of(n, 7)),
      ...match.data(HOST, 0, unreliable([5, 1]), unreliable([9, n]), unreliable([n], 3)),
    ]);
    const input = pcapngFile([...match.open(), ...rounds.flat()]);
    const draft = join(scratch(), "draft.yaml");
    podwire(["discover", "-", "--draft", draft], { input });
    const messages = podwire(["decode", "-", "--schema", draft, "--format", "json"], { input })
      .json()
      .filter(({ kind }) => kind === "message");
    expect(messages.slice(-4).map(({ protocol, message }) => `${protocol} ${message}`)).toEqual([
      "socket_4444 Message",
      "thor Input",
      "thor Message_9",
      "channel_3 Message",
    ]);
    expect(podwire(["discover", UNKNOWN, "--draft", draft]).status).toBe(2);
  });
});

test("a printed schema keeps keys that only look like plain numbers", () => {
  const fields = [
    { name: "id", type: "u64", enum: { 1: "first", "18446744073709551615": "nobody" } },
    { name: "code", type: "text", size: 3 },
    { switch: "code", cases: { "001": [], 433: [] } },
  ];
  const protocols = [{ name: "chat", messages: [{ name: "Reply", fields }] }];
  expect(parseSchemaFile(schemaFileText(protocols, ""), "shown.yaml").protocols).toEqual(protocols);
});

test("-d takes a carrier's key of 32 bits, but a port of only 16", () => {
  const game = { name: "game", endian: "big", on: { udp: [1], mux: [1] }, messages: [] } as const;
  expect(withDecodeAs([game], "mux.channel==0x10000,game")[0].on.mux).toEqual([1, 0x10000]);
  expect(() => withDecodeAs([game], "udp.port==65536,game")).toThrow(SchemaFileError);
});

describe("a game with items", () => {
  const schema = () =>
    scratchFile(
      "items.yaml",
      `version: 1
protocols:
  - name: game
    endian: big
    on: { udp: [5000] }
    types:
      packed: [{ name: sign, type: u1 }, { name: low, type: u7 }, { name: n, value: "sign ? -low : low" }]
    header: [{ name: token, type: u24, hex: true }]
    where: token != 0
    unknown: { name: Packet, payload: { as: items } }
    items:
      header: [{ name: id, type: u8 }]
      messages:
        - { name: Move, where: id == 1, typical: id < 9, fields: [{ name: step, type: packed }, { name: tilt, type: i8 }] }`,
    );
  const decoded = (...words: string[]) => {
    const capture = pcapngFile([udpFrame({ destinationPort: 5000, payload: [0, 1, 0xab, 1, 0x85, 16] })]);
    return podwire(["decode", scratchFile("items.pcapng", capture), "--schema", schema(), ...words]).stdout;
  };

  test("loads with conditions that are in no list, and schema check counts the items", () => {
    expect(podwire(["schema", "check", schema()]).stdout).toBe("No mistakes. game has 0 messages and 1 item.\n");
  });

  test("shows a struct by its last, computed member", () => {
    expect(decoded()).toMatch(/Move +step=-5 /);
  });

  test("has its hex fields printed in hex by -e, except in JSON", () => {
    expect(decoded("-e", "game.token", "-e", "game.tilt")).toBe("0x0001ab\t16\n");
    expect(JSON.parse(decoded("-e", "game.token", "--format", "json")).fields).toEqual({ "game.token": 0x1ab });
  });
});
