// Reports, and the edited samples that they are made from.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { PageData } from "../../src/analysis/report/page-data.js";
import { podwire, scratch } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { bytesOf, pcapngFile, readFrames, START_SECONDS } from "../support/files.js";
import { macAddress } from "../support/packets.js";

export interface Timed {
  readonly bytes: Uint8Array;
  readonly at: number;
  readonly wireLength?: number;
}

/** Writes a report, and gives its path. */
export function report(words: string[], input?: Uint8Array) {
  const path = join(scratch(), "report.html");
  expect(podwire(["report", ...words, "-o", path], { input }).stderr).toContain("wrote");
  return path;
}

export function dataIn(path: string): PageData {
  return JSON.parse(/id="podwire-data">([^<]*)/.exec(readFileSync(path, "utf8"))[1]);
}

export function captureOf(frames: Timed[]) {
  return pcapngFile(
    frames
      .toSorted((a, b) => a.at - b.at)
      .map(({ at, ...frame }) => ({
        ...frame,
        seconds: START_SECONDS + Math.floor(at),
        nanos: Math.floor((at % 1) * 1e9),
      })),
  );
}

export const reportOf = (frames: Timed[], ...words: string[]) => report(["-", ...words], captureOf(frames));

/** A burst of frames, so many seconds into the capture. */
export const at = (seconds: number, frames: Uint8Array[]): Timed[] =>
  frames.map((bytes, n) => ({ bytes, at: seconds + n / 1e5 }));

export function sample(name: string): Timed[] {
  const { frames } = readFrames(readFileSync(`captures/${name}.pcapng`));
  return frames.map((frame) => ({ bytes: bytesOf(frame), at: frame.time.since(frames[0].time) }));
}

export const shifted = (frames: Timed[], seconds: number) =>
  frames.map((frame) => ({ ...frame, at: frame.at + seconds }));

export const snapped = (frames: Timed[], length: number) =>
  frames.map(({ bytes, at }) => ({ bytes: bytes.subarray(0, length), at, wireLength: bytes.length }));

/** Where the IPX source node lies in a tunnel packet on Ethernet. */
const SOURCE_NODE = 14 + 20 + 8 + 22;

/** Tells the frames that a sample's Thor host sent. */
export function isFromHostOf(name: string) {
  const { flow } = decode(`captures/${name}.pcapng`).messages.find(({ message }) => message === "State");
  const node = Buffer.from(macAddress(flow.src.host));
  return ({ bytes }: Timed) => node.equals(bytes.subarray(SOURCE_NODE, SOURCE_NODE + node.length));
}
