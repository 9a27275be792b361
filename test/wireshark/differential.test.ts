import { readdirSync, readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import type { Frame } from "../../src/capture/frame.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { encoderOf } from "../../src/schema/encoder.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { IS_FULL_RUN } from "../support/cases.js";
import { decode, samples } from "../support/decode.js";
import { bytesOf, pcapngFile, readFrames } from "../support/files.js";
import { CONSOLE, l4Message, Wire } from "../support/l4.js";
import { HOST, ipxPacket, Match, NODES, unreliable } from "../support/netchan.js";
import { concat, udpFrame } from "../support/packets.js";
import { distinct, PluginValues, sorted } from "../support/plugin-values.js";
import { randomPayloads } from "../support/random-schema.js";
import { bytesIn, column, type Dissected, dissectEach, WIRESHARKS_FOR_LONG_RUNS } from "../support/wireshark.js";

const protocols = builtInProtocols();
const plugin = generatePlugin(protocols);
const values = new PluginValues(protocols);
const NAMES = [...values.names, "l4.egg.data", "thor.map.data"];
/** Outside a full run, only the start of each sample is read. Wiregasm's trees are the slower to read. */
const [WIREGASM_FRAMES, TSHARK_FRAMES] = IS_FULL_RUN ? [] : [16, 80];
/** It needs a preference that would stall a sample with a gap. */
const OUT_OF_ORDER = "captures/l4/lossy.pcapng";

const games = readdirSync("captures/games")
  .filter((name) => name.includes(".pcap"))
  .map((name) => `captures/games/${name}`);
// A sliced message never becomes whole in either, and has a test of its own.
const paths = [...[...samples("l4"), ...samples("netchan")].map(({ path }) => path), ...games].filter(
  (path) => !path.includes("sliced"),
);

function expectAgreement(capture: Uint8Array, frames: Dissected[], arrange?: (values: string[]) => string[]) {
  const { messages, files } = decode(capture, { protocols, hops: true });
  values.expectAgreement(
    messages.filter(({ missing }) => missing === 0),
    frames,
    arrange,
  );
  expect([...bytesIn(frames, "l4.egg.data"), ...bytesIn(frames, "thor.map.data")]).toEqual(files);
}

const fileOf = (frames: Frame[]) =>
  pcapngFile(
    frames.map((frame) => ({ bytes: bytesOf(frame), wireLength: frame.wireLength, ...frame.time })),
    { linkType: frames[0].linkType },
  );

describe.each(WIRESHARKS_FOR_LONG_RUNS)("%s agrees with podwire on every field", (name, dissect) => {
  const limit = name === "Wiregasm" ? WIREGASM_FRAMES : TSHARK_FRAMES;
  const captures = new Map(paths.map((path) => [path, readFrames(readFileSync(path)).frames.slice(0, limit)]));
  const shown = new Map<string, Dissected[]>();

  beforeAll(async () => {
    const run = async (chosen: string[], preferences = {}) => {
      const frames = chosen.map((path) => captures.get(path) as Frame[]);
      const results = await dissectEach(frames, (capture) => dissect(plugin, capture, NAMES, preferences));
      for (const [n, path] of chosen.entries()) shown.set(path, results[n]);
    };
    await run(paths.filter((path) => path !== OUT_OF_ORDER));
    await run([OUT_OF_ORDER], { "tcp.reassemble_out_of_order": "TRUE" });
  });

  test.each(paths)("of %s", (path) => {
    const arrange = /both-taps|cooked/.test(path) ? distinct : /lossy/.test(path) ? sorted : undefined;
    const capture = limit ? fileOf(captures.get(path) as Frame[]) : readFileSync(path);
    expectAgreement(capture, shown.get(path) as Dissected[], arrange);
  });

  test.runIf(IS_FULL_RUN && name.includes("one pass"))(
    "and gives the same lines when no details are wanted",
    async () => {
      const chosen = paths.filter((path) => path !== OUT_OF_ORDER);
      const brief = await dissectEach(
        chosen.map((path) => captures.get(path) as Frame[]),
        (capture) => dissect(plugin, capture, []),
      );
      const lines = (frames: Dissected[] = []) => frames.map(({ info }) => info);
      expect(brief.map(lines)).toEqual(chosen.map((path) => lines(shown.get(path))));
    },
  );

  test("of each message of the games on IPX, which have no sample", async () => {
    const frames = protocols
      .filter(({ schema }) => schema.on.ipx && !schema.connection)
      .flatMap(({ schema, messages }) =>
        messages
          .filter(({ isUnknown }) => !isUnknown)
          .map((type) =>
            udpFrame({ payload: ipxPacket(NODES[0], NODES[1], encoderOf(type)({}), { socket: schema.on.ipx?.[0] }) }),
          ),
      );
    const shown = await dissect(plugin, pcapngFile(frames), NAMES);
    expect([column(shown, "doom.message").length, column(shown, "rott.message").length]).not.toContain(0);
    expectAgreement(pcapngFile(frames), shown);
  });

  test("of random messages", async () => {
    const [pod, match] = [new Wire(), new Match({ plain: true })];
    const bodies = randomPayloads(9, 100);
    const capture = pcapngFile([
      ...pod.open(),
      ...pod.poll(),
      ...pod.send(
        CONSOLE,
        bodies.map((body, n) => l4Message({ clientID: n % 6, messageID: n % 5 }, body)),
        97,
      ),
      ...match.open(),
      ...bodies.flatMap((body, n) => match.data(HOST, 0, unreliable(concat([1 + (n % 7)], body)))),
    ]);
    expectAgreement(capture, await dissect(plugin, capture, NAMES));
  });
});
