import { expect, test } from "vitest";
import { BASE_ROSTER } from "../../src/dissectors/l4/roster.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder, type DecoderOptions } from "../../src/engine/capture-decoder.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { ByteWriter } from "../../src/output/byte-writer.js";
import { Csv } from "../../src/output/csv.js";
import { sha256 } from "../../src/output/digest.js";
import { JsonLines } from "../../src/output/json-lines.js";
import { noPaint } from "../../src/output/paint.js";
import { Timeline } from "../../src/output/timeline.js";
import { caseCount, IS_FULL_RUN } from "../support/cases.js";
import { chunksOf, feedFile } from "../support/files.js";
import { forEachCase, mutantOf, specimens } from "./cases.js";
import { LOSSES, seeded } from "./mutate.js";

const CASES = caseCount(2000);
const TIMEOUT_MS = 60_000 + 50 * CASES;
const trueDigests = new Set(specimens.flatMap(({ digests }) => digests));

function run(chunks: Uint8Array[], onEvent: (event: CaptureEvent) => void, options: DecoderOptions = {}): void {
  const decoder = new CaptureDecoder(onEvent, { protocols: builtInProtocols(), lendsBytes: true, ...options });
  feedFile(decoder, chunks);
}

function wholeDigests(file: Uint8Array): string[] {
  const digests: string[] = [];
  run([file], (event) => {
    if (event.kind === "transfer" && event.complete) digests.push(sha256(event.data));
  });
  return digests;
}

test("a damaged capture never throws, and its JSON is valid", { timeout: TIMEOUT_MS }, () => {
  const utf8 = new TextDecoder("utf-8", { fatal: true });
  let json = "";
  const jsonOut = new ByteWriter((bytes) => {
    json += utf8.decode(bytes, { stream: true });
  });
  const ignored = new ByteWriter(() => undefined);
  forEachCase(CASES, (specimen, random) => {
    const file = mutantOf(specimen, random);
    const [hops, frames, showsAll] = [random(4) === 0, random(4) === 0, random(16) === 0];
    const writers = [
      new JsonLines(jsonOut, sha256, hops),
      new Csv(ignored),
      new Timeline(ignored, {
        paint: noPaint,
        roster: BASE_ROSTER,
        showsTree: showsAll,
        showsHex: showsAll,
        showsHops: hops,
      }),
    ];
    let events = 0;
    const onEvent = (event: CaptureEvent): void => {
      events++;
      for (const writer of writers) writer.write(event);
    };
    json = "";
    run(chunksOf(file, [1 + random(100), 1 + random(20_000)]), onEvent, { hops, frames });
    jsonOut.flush();
    const lines = json.split("\n").slice(0, -1);
    expect(lines.map((line) => JSON.parse(line)).length).toBe(events);
  });
});

test("frames that are lost, sliced, repeated or moved never make a false egg or map", { timeout: TIMEOUT_MS }, () => {
  forEachCase(CASES / 2, (specimen, random) => {
    expect(wholeDigests(specimen.withFrames(LOSSES, random)).filter((each) => !trueDigests.has(each))).toEqual([]);
  });
});

test.each(specimens.filter((_, n) => IS_FULL_RUN || n % 6 === 0))(
  "$path, cut at or inside any block, gives only its true files",
  ({ specimen, digests }) => {
    const { file } = specimen;
    const view = new DataView(file.buffer, file.byteOffset, file.length);
    const isLittleEndian = view.getUint32(8, true) === 0x1a2b3c4d;
    const random = seeded(file.length);
    const found = new Set<string>();
    for (let at = 0; at + 8 <= file.length; ) {
      const length = view.getUint32(at + 4, isLittleEndian);
      for (const end of [at + 1 + random(length - 1), at + length]) {
        for (const digest of wholeDigests(file.subarray(0, end))) found.add(digest);
      }
      at += length;
    }
    expect(found).toEqual(new Set(digests));
  },
);
