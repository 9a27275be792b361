import { Summariser } from "../../src/analysis/summary/summary.js";
import { GAME_ANALYSES } from "../../src/dissectors/analyses.js";
import { BASE_ROSTER } from "../../src/dissectors/l4/roster.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import type { Protocol } from "../../src/schema/model.js";
import { feedFile, pcapngFile, START_SECONDS, type TestFrame } from "./files.js";

type Capture = TestFrame[] | Uint8Array;

/** Runs what `summary` and `check` run. */
export function summarise(capture: Capture, protocols = builtInProtocols()) {
  const summariser = new Summariser(BASE_ROSTER, GAME_ANALYSES);
  const { onEvent, taps } = summariser.audience;
  const decoder = new CaptureDecoder(onEvent, { protocols }, taps);
  feedFile(decoder, Array.isArray(capture) ? pcapngFile(capture) : capture);
  return summariser.finish(decoder);
}

export const check = (capture: Capture, protocols?: readonly Protocol[]) =>
  summarise(capture, protocols).report.entries;

export const alarms = (capture: Capture, protocols?: readonly Protocol[]) =>
  check(capture, protocols)
    .filter(({ severity }) => severity !== "note")
    .map(({ code }) => code)
    .sort();

/** Groups of frames, `interval` seconds apart. */
export function paced(interval: number, ...groups: Uint8Array[][]): TestFrame[] {
  return groups.flatMap((group, n) =>
    group.map((bytes, k) => ({
      bytes,
      seconds: START_SECONDS + Math.floor(n * interval),
      nanos: Math.round(((n * interval) % 1) * 999e6) + 1000 * k,
    })),
  );
}

export const times = <Item>(count: number, make: (n: number) => Item) =>
  Array.from({ length: count }, (_, n) => make(n));

export type Timed = readonly [seconds: number, frames: Uint8Array[]];

/** Frames in the order of their times. */
export function timed(...groups: Timed[]): TestFrame[] {
  return groups
    .toSorted(([a], [b]) => a - b)
    .flatMap(([at, frames]) =>
      frames.map((bytes, k) => ({
        bytes,
        seconds: START_SECONDS + Math.floor(at),
        nanos: Math.round((at % 1) * 999e6) + 1000 * k,
      })),
    );
}

/** A group of frames every `interval` seconds, from `from` up to `to`. */
export const every = (interval: number, from: number, to: number, make: (n: number, at: number) => Uint8Array[]) =>
  times(Math.ceil((to - from) / interval), (n): Timed => [from + n * interval, make(n, from + n * interval)]);
