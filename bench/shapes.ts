// Captures of awkward shapes, with their right answers.
import { createHash } from "node:crypto";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { Timestamp } from "../src/capture/frame.js";
import { packetBlock } from "../src/capture/pcapng-writer.js";
import { L4Messages } from "../src/dissectors/l4/messages.js";
import { builtInProtocols } from "../src/dissectors/protocols.js";
import type { Address } from "../src/engine/live-end.js";
import { tcpPacket, udpPacket } from "../src/live/ip-packets.js";
import { recordingStart } from "../src/live/recording.js";
import { ACK, FIN, PSH, SYN } from "../src/net/packet.js";
import { repeated } from "./games.js";

export interface Answers {
  readonly frames: number;
  readonly messages: number;
  readonly eggs: number;
  readonly sha256OfSortedEggHashes: string;
}

const l4 = new L4Messages(builtInProtocols());
const [QUERY, RESPONSE] = [l4.encode(l4.query, 0), l4.encode(l4.response, 0)];
const sha256 = (data: Uint8Array | string): string => createHash("sha256").update(data).digest("hex");

export class Recording {
  frames = 0;
  messages = 0;
  readonly eggs: string[] = [];
  private blocks = recordingStart();
  readonly noise: Uint8Array;

  constructor(
    private readonly file: number,
    private state: number,
  ) {
    this.noise = Uint8Array.from({ length: 1 << 16 }, () => this.random(256));
  }

  random(below: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * below);
  }

  add(...packets: Uint8Array[]): void {
    for (const packet of packets) {
      const micros = 500 * this.frames++;
      const time = new Timestamp(1_800_000_000 + Math.floor(micros / 1e6), (micros % 1e6) * 1000);
      this.blocks.push(packetBlock(0, time, packet));
    }
    if (this.blocks.length > 4096) this.flush();
  }

  flush(): void {
    writeFileSync(this.file, Buffer.concat(this.blocks));
    this.blocks = [];
  }
}

class Connection {
  private readonly ends: Address[];
  private readonly sequences: number[];

  constructor(
    private readonly recording: Recording,
    index: number,
    port = 1501,
  ) {
    this.ends = [
      { host: `10.1.${(index >> 14) & 255}.1`, port: 20_000 + (index & 0x3fff) },
      { host: `10.2.0.${1 + (index % 10)}`, port },
    ];
    this.sequences = [recording.random(2 ** 31), recording.random(2 ** 31)];
    recording.add(this.segment(0, SYN), this.segment(1, SYN | ACK), this.segment(0, ACK));
  }

  segment(side: number, flags: number, payload: Uint8Array = new Uint8Array(0)): Uint8Array {
    const { ends, sequences } = this;
    const packet = tcpPacket(ends[side], ends[1 - side], sequences[side], sequences[1 - side], flags, payload);
    sequences[side] += payload.length + (flags & (SYN | FIN) ? 1 : 0);
    return packet;
  }

  poll(): void {
    this.recording.add(this.segment(0, PSH | ACK, QUERY), this.segment(1, PSH | ACK, RESPONSE));
    this.recording.messages += 2;
  }

  close(): void {
    this.recording.add(this.segment(0, FIN | ACK), this.segment(1, FIN | ACK), this.segment(0, ACK));
  }
}

/** A poll on each; 800,000 frames make 100,000 connections. */
function shortConnections(recording: Recording, frames: number): void {
  for (let index = 0; recording.frames < frames; index++) {
    const connection = new Connection(recording, index);
    connection.poll();
    connection.close();
  }
}

/** Downloads and UDP, with one frame in a hundred ours. */
function unrelated(recording: Recording, frames: number): void {
  const pod = new Connection(recording, 0);
  const noise = (size: number): Uint8Array => recording.noise.subarray(recording.random(60_000)).subarray(0, size);
  for (let index = 1; recording.frames < frames; index++) {
    const download = new Connection(recording, index, 443);
    for (let n = 0; n < 64; n++) {
      const peer = { host: `10.3.${recording.random(256)}.9`, port: 30_000 + recording.random(9000) };
      recording.add(download.segment(1, ACK, noise(200 + recording.random(1200))), download.segment(0, ACK));
      recording.add(udpPacket(peer, { host: "10.3.0.1", port: 53 }, noise(30 + recording.random(200))));
    }
    download.close();
    pod.poll();
  }
}

/** Eggs whose segments are shuffled within each window of 32. */
function reordered(recording: Recording, frames: number): void {
  for (let index = 0; recording.frames < frames; index++) {
    const connection = new Connection(recording, index);
    const egg = Buffer.from(
      `[mission]\r\nmap=cavern\r\nscenario=${index}\r\n${"rows=0123456789ABCDEF\r\n".repeat(300 + recording.random(3000))}`,
    );
    const chunks = [...l4.eggChunks(egg, 0)];
    const stream = Buffer.concat(chunks);
    for (let at = 0; at < stream.length; ) {
      const window: Uint8Array[] = [];
      for (; window.length < 32 && at < stream.length; at += 536) {
        window.splice(
          recording.random(window.length + 1),
          0,
          connection.segment(0, PSH | ACK, stream.subarray(at, at + 536)),
        );
      }
      recording.add(...window, connection.segment(1, ACK));
    }
    recording.eggs.push(sha256(egg));
    recording.messages += chunks.length;
    connection.poll();
    connection.close();
  }
}

export const SHAPES = {
  connections: shortConnections,
  unrelated,
  reordered,
  doom: repeated("chocolate-doom.pcap"),
  netchan: repeated("netchan-udp.pcap"),
  tetrinet: repeated("tetrinet.pcap"),
};

export function writeShape(shape: keyof typeof SHAPES, frames: number, seed: number, path: string): Answers {
  const file = openSync(path, "w");
  const recording = new Recording(file, seed);
  SHAPES[shape](recording, frames);
  recording.flush();
  closeSync(file);
  const { messages, eggs } = recording;
  return {
    frames: recording.frames,
    messages,
    eggs: eggs.length,
    sha256OfSortedEggHashes: sha256(eggs.sort().join("")),
  };
}
