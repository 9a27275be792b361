import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CHUNK_LENGTH } from "../../src/capture/format.js";
import { type CaptureEvent, readCapture } from "../../src/index.js";
import { scratchFile } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { bytesOf, pcapngFile } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, Wire } from "../support/l4.js";
import { CLIENT, chat, Match, reliable } from "../support/netchan.js";

/** Stretches of TCP and of UDP in turn, each longer than a chunk. */
function mixedCapture() {
  const [wire, match] = [new Wire(), new Match()];
  const frames = [...wire.open(), ...match.open()];
  for (let round = 0; round < 2; round++) {
    frames.push(...wire.send(CONSOLE, eggChunks(makeEgg(2 * CHUNK_LENGTH, round + 1))));
    for (let n = 2000 * round; n < 2000 * (round + 1); n++)
      frames.push(...match.data(CLIENT, 0, reliable(n, chat(`line ${n}`))));
  }
  return pcapngFile(frames);
}

function contentOf(event: CaptureEvent) {
  const hex = (bytes: Uint8Array) => `${event.kind} ${event.frame} ${Buffer.from(bytes).toString("hex")}`;
  if (event.kind === "frame") return hex(bytesOf(event));
  if (event.kind === "message") return hex(event.bytes.subarray(event.start, event.end));
  return hex(event.kind === "transfer" ? event.data : new Uint8Array(0));
}

test.each([false, true])("events keep their bytes after more of the file is read (frames: %s)", async (frames) => {
  const capture = mixedCapture();
  const whole = decode(capture, { frames });
  expect([whole.files.length, whole.names.filter((name) => name === "Chat").length]).toEqual([2, 4000]);
  for (const content of [capture, gzipSync(capture)]) {
    const events: CaptureEvent[] = [];
    for await (const event of readCapture(scratchFile("mixed.pcapng", content), { frames })) events.push(event);
    expect(events.map(contentOf)).toEqual(whole.events.map(contentOf));
  }
});
