// The commands read a file into one buffer, again and again. A view that is kept too long usually goes unnoticed,
// because a small capture fits that buffer. Here the buffer is wiped after every frame.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { podwire, scratchFile } from "../support/cli.js";
import { bytesOf, PcapngBlocks, readFrames } from "../support/files.js";

/** Makes each read of the capture give one block of it. */
const BLOCK_BY_BLOCK = `
const fs = require("fs");
const { readSync } = fs;
let longest = 0;
fs.readSync = (fd, buffer, ...rest) => {
  if (fs.fstatSync(fd).size !== Number(process.env.CAPTURE_SIZE)) return readSync(fd, buffer, ...rest);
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
      const frames = readFrames(readFileSync(join("captures", name))).frames.slice(0, 400);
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

test.each([
  ["decode", "--format", "json", "--hops", "--frames"],
  ["decode", "--fold", "-V", "-x"],
  ["decode", "-Y", "eth.src || tcp.len > 0", "-e", "frame.len", "-e", "ip.src", "-e", "eth.src"],
  ["extract", "--format", "json"],
  ["summary", "--format", "json"],
  ["discover", "--format", "json"],
  ["compare", "captures/l4/mission.pcapng"],
  ["report", "-o", "-"],
])("%s %s %s keeps no view of a frame that has passed", (...words) => {
  const path = scratchFile("all.pcapng", capture);
  const preload = scratchFile("block-by-block.cjs", BLOCK_BY_BLOCK);
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(preload)}`, CAPTURE_SIZE: String(capture.length) };
  const [usual, wiped] = [{}, env].map((env) => podwire([...words, path], { env }));
  expect([usual.status < 2, usual.stdout.length > 1000], usual.stderr).toEqual([true, true]);
  expect([wiped.status, wiped.stderr]).toEqual([usual.status, usual.stderr]);
  expect(wiped.lines).toEqual(usual.lines);
});
