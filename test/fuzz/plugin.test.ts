import { describe, expect, test } from "vitest";
import type { Frame } from "../../src/capture/frame.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { caseCount } from "../support/cases.js";
import { readFrames } from "../support/files.js";
import { column, dissectEach, WIRESHARKS_FOR_LONG_RUNS } from "../support/wireshark.js";
import { forEachCase, mutantOf, specimens } from "./cases.js";

const CASES = caseCount(2 * specimens.length);
const BATCH = 250;
/** Reading Wiregasm's trees takes 25 times as long as tshark's, so it gets fewer mutants of a batch. */
const WIREGASM_SHARE = 12;

const plugin = generatePlugin(builtInProtocols());
const MESSAGE_FIELDS = builtInProtocols().map(({ name }) => `${name}.message`);

describe.each(Array.from({ length: Math.ceil(CASES / BATCH) }, (_, n) => n * BATCH))("seeds from %d", (first) => {
  const count = Math.min(BATCH, CASES - first);

  test.each(WIRESHARKS_FOR_LONG_RUNS)("give no Lua error in %s", async (name, dissect) => {
    const mutants: Frame[][] = [];
    forEachCase(count, (specimen, random) => mutants.push(readFrames(mutantOf(specimen, random)).frames), first);
    const chosen = mutants.filter((_, n) => name !== "Wiregasm" || n % WIREGASM_SHARE === 0);
    // Asking for a protocol's field makes the plugin build its tree. The harness fails on a Lua error.
    const frames = (await dissectEach(chosen, (capture) => dissect(plugin, capture, MESSAGE_FIELDS))).flat();
    expect(MESSAGE_FIELDS.flatMap((field) => column(frames, field)).length).toBeGreaterThanOrEqual(chosen.length);
  });
});
