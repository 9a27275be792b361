import { RE2JS } from "re2js";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { FrameLog } from "../../src/engine/frame-log.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { feedFile, pcapngFile } from "./files.js";
import { concat, integer, udpFrame } from "./packets.js";

/** Messages whose fields share names, in a protocol that shares its own with one of Wireshark's. */
export const NAMESAKES = {
  protocols: [
    resolveProtocol({
      name: "quake",
      endian: "big",
      on: { udp: [7001] },
      header: [{ name: "op", type: "u8" }],
      messages: [
        {
          name: "Count",
          match: { op: 1 },
          fields: [
            { name: "flags", type: "u8", flags: { 0: "ready" } },
            { name: "value", type: "u16" },
            { name: "wide", type: "u64" },
          ],
        },
        {
          name: "Say",
          match: { op: 2 },
          fields: [
            { name: "flags", type: "u8", flags: { 0: "loud", 1: "ready" } },
            { name: "value", type: "text", size: 6 },
            { name: "message", type: "u8" },
          ],
        },
        {
          name: "Move",
          match: { op: 3 },
          fields: [
            { name: "flags", type: "u8" },
            { name: "speed", type: "f32" },
            { name: "turn", type: "i8", when: "flags & 2" },
          ],
        },
        {
          name: "Empty",
          match: { op: 4 },
          fields: [
            { name: "note", type: "text", size: { until: 0 } },
            { name: "tail", type: "bytes", size: "rest" },
          ],
        },
      ],
    }),
  ],
  capture: pcapngFile(
    [
      concat([1, 1, 0, 5], integer(0x1_0000_0000n, 8)),
      concat([1, 2, 0, 6], integer(0x8000_0000_0000_0001n, 8)),
      concat([2, 1], Buffer.from("ab\0\0zz"), [7]),
      concat([2, 2], Buffer.from("5\0\0\0\0\0"), [8]),
      concat([3, 1, 0x3f, 0xc0, 0, 0, 9]),
      concat([3, 3, 0xbf, 0xc0, 0, 0, 0xff]),
      concat([4, 0]),
    ].map((payload) => udpFrame({ destinationPort: 7001, payload })),
  ),
  /** With the frames that each matches. */
  filters: {
    "quake.flags.ready == 1": [1, 4],
    "quake.flags.loud": [3, 4],
    "quake.flags.loud == 1": [3],
    "quake.wide & 0x100000000": [1],
    "quake.wide & 0x8000000000000001 == 0x8000000000000001": [2],
    "quake.wide > 9223372036854775808": [2],
    "quake.value == 5": [1],
    "quake.value != 5": [2],
    'quake.value_text == "ab"': [3],
    'quake.value_text contains "z"': [],
    "len(quake.value_text) == 1": [4],
    "quake.message_number == 7": [3],
    'quake.message == "Say"': [3, 4],
    "quake.speed > 1.25": [5],
    "quake.turn": [6],
    "quake.turn & 0x40 && quake.turn < 0": [6],
    'quake.note == ""': [7],
    "len(quake.tail) == 0": [7],
    "quake[0] == 3": [5, 6],
  },
};

/** Reads a capture once. For each filter, it gives the frame number of every event of `kind` that matches. */
export function matchingFrames(
  capture: Uint8Array,
  texts: string[],
  { kind = "message", protocols = builtInProtocols(), timeFormat = undefined as string | undefined, hops = false } = {},
) {
  const [frameLog, frames] = [new FrameLog(), kind === "frame"];
  const found = texts.map((): number[] => []);
  const onEvent = (event: CaptureEvent) => {
    if (event.kind === kind) for (const [n, filter] of filters.entries()) if (filter(event)) found[n].push(event.frame);
  };
  const decoder = new CaptureDecoder(onEvent, { protocols, frames, hops, lendsBytes: true });
  const start = () => decoder.first?.time;
  const catalogue = new FieldCatalogue(protocols, {
    start,
    timeFormat,
    frameLog,
    hasFrameEvents: frames,
    patterns: RE2JS,
  });
  const filters = texts.map((text) => compileFilter(text, catalogue));
  decoder.frameLog = frameLog;
  feedFile(decoder, capture);
  return found;
}
