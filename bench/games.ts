// Long captures of real games, made by playing a recorded session again and again between other addresses.
import { readFileSync } from "node:fs";
import { CaptureReader } from "../src/capture/reader.js";
import { builtInProtocols } from "../src/dissectors/protocols.js";
import { CaptureDecoder } from "../src/engine/capture-decoder.js";
import { TCP } from "../src/net/packet.js";
import type { Recording } from "./shapes.js";

const ETHERNET_HEADER = 14;
const [PROTOCOL_AT, SOURCE_AT, DESTINATION_AT] = [9, 12, 16];
const [TCP_CHECKSUM_AT, UDP_CHECKSUM_AT] = [36, 26];

function moved(original: Uint8Array, round: number): Uint8Array {
  const packet = Buffer.from(original);
  for (const at of [SOURCE_AT, DESTINATION_AT]) packet.writeUInt32BE(0x0a000000 + round, at);
  // 0 means that the sender computed none.
  packet.writeUInt16BE(0, packet[PROTOCOL_AT] === TCP ? TCP_CHECKSUM_AT : UDP_CHECKSUM_AT);
  return packet;
}

/** `sample` is a session on one machine's loopback, in IPv4. */
export function repeated(sample: string): (recording: Recording, frames: number) => void {
  return (recording, frames) => {
    const packets: Uint8Array[] = [];
    let messages = 0;
    const decoder = new CaptureDecoder(({ kind }) => kind === "message" && messages++, {
      protocols: builtInProtocols(),
    });
    new CaptureReader((frame) => {
      packets.push(frame.bytes.slice(frame.start + ETHERNET_HEADER, frame.start + frame.capturedLength));
      decoder.frame(frame);
    }).write(readFileSync(`captures/games/${sample}`));
    decoder.end();
    for (let round = 1; recording.frames < frames; round++) {
      recording.add(...packets.map((packet) => moved(packet, round)));
      recording.messages += messages;
    }
  };
}
