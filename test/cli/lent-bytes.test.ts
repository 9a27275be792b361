// The commands read a file into one buffer, again and again. A view that is kept too long usually goes unnoticed,
// because a small capture fits that buffer. Here the buffer is wiped after every frame.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHUNK_LENGTH } from "../../src/capture/format.js";
import { IS_FULL_RUN } from "../support/cases.js";
import { podwire, scratchFile } from "../support/cli.js";
import { bytesOf, PcapngBlocks, readFrames } from "../support/files.js";

/** Makes each read of a capture give one block of it. */
const BLOCK_BY_BLOCK = `
const fs = require("fs");
const { readSync } = fs;
let longest = 0;
fs.readSync = (fd, buffer, ...rest) => {
  if (buffer.length !== ${CHUNK_LENGTH}) return readSync(fd, buffer, ...rest);
  buffer.fill(0xee, 0, longest);
  if (readSync(fd, buffer, 0, 8, null) === 0) return 0;
  const length = new DataView(buffer.buffer).getUint32(4, true);
  longest = Math.max(longest, length);
  return 8 + readSync(fd, buffer, 8, length - 8, null);
};`;

function allSamplesInOne() {
  const blocks = new PcapngBlocks();
  const names = readdirSync("captures", { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.pcap(ng)?$/.test(name),
  );
  return Buffer.concat(
    names.sort().flatMap((name, hour) => {
      const frames = readFrames(readFileSync(join("captures", name))).frames.slice(0, 120);
      const [{ linkType, time: start }] = frames;
      const ticksOf = ({ time }) => BigInt(Math.round((1.8e9 + 3600 * hour + time.since(start)) * 1e6));
      const packets = frames.map((frame) =>
        blocks.enhanced({ bytes: bytesOf(frame), wireLength: frame.wireLength }, ticksOf(frame)),
      );
      return [blocks.section(), blocks.interface({ linkType }), ...packets];
    }),
  );
}

const capture = allSamplesInOne();

const COMMANDS = [
  ["decode", "--format", "json", "--hops", "--frames"],
  ["decode", "--fold"],
  ["decode", "-Y", "eth.src || tcp.len > 0", "-e", "frame.len", "-e", "ip.src", "-e", "eth.src"],
  ["extract", "--format", "json"],
  ["summary", "--format", "json"],
  ["discover", "--format", "json"],
  ["compare", "captures/l4/mission.pcapng"],
  ["report", "-o", "-"],
];

test.each(IS_FULL_RUN ? COMMANDS : COMMANDS.slice(0, 2))(
  "%s (%#) keeps no view of a frame that has passed",
  (...words) => {
    const path = scratchFile("all.pcapng", capture);
    const preload = scratchFile("block-by-block.cjs", BLOCK_BY_BLOCK);
    const env = { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` };
    const [usual, wiped] = [{}, env].map((env) => podwire([...words, path], { env }));
    expect([usual.status < 2, usual.stdout.length > 1000], usual.stderr).toEqual([true, true]);
    // The order of remarks depends on where the chunks end.
    expect([wiped.status, wiped.stderr.split("\n").sort()]).toEqual([usual.status, usual.stderr.split("\n").sort()]);
    expect(wiped.lines).toEqual(usual.lines);
  },
);
