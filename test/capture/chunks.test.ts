import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { constants, gunzipSync, gzipSync } from "node:zlib";
import lz4 from "lz4js";
import { afterAll, describe, expect, it } from "vitest";
import type { CaptureError } from "../../src/capture/errors.js";
import { type CaptureSource, type ChunkOptions, readChunks } from "../../src/input/chunks.js";
import { chunksOf } from "../support/files.js";
import { pattern } from "../support/packets.js";
import { hasProgram } from "../support/programs.js";

const folder = mkdtempSync(join(tmpdir(), "podwire-chunks-"));
afterAll(() => rmSync(folder, { recursive: true }));

const small = pattern(600);
/** Compresses to about half, so that its gzip spans several chunks. */
const large = Buffer.from(createHash("shake256", { outputLength: 600_000 }).digest("hex"));

async function collect(
  source: CaptureSource,
  options?: ChunkOptions,
): Promise<{ bytes: Buffer; error?: CaptureError }> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of readChunks(source, options)) chunks.push(Buffer.from(chunk));
    return { bytes: Buffer.concat(chunks) };
  } catch (error) {
    return { bytes: Buffer.concat(chunks), error: error as CaptureError };
  }
}

describe("readChunks", () => {
  it.each([
    ["plain", large],
    ["gzip", gzipSync(large)],
    ["LZ4", new Uint8Array(lz4.compress(large))],
  ])("reads a %s file, memory and a stream", async (name, raw) => {
    const path = join(folder, name);
    writeFileSync(path, raw);
    for (const lendsBytes of [true, false]) {
      for (const source of [path, raw, Readable.from(chunksOf(raw, [1, 70_000]))]) {
        let progress = 0;
        const { bytes, error } = await collect(source, { lendsBytes, onProgress: (total) => (progress = total) });
        expect([bytes.equals(large), error, progress]).toEqual([true, undefined, raw.length]);
      }
    }
  });

  it.each([0, 1])("passes on a source of %i bytes", async (length) => {
    expect(await collect(pattern(length))).toEqual({ bytes: Buffer.from(pattern(length)) });
  });

  it("names a missing file and a folder", async () => {
    expect((await collect(join(folder, "absent"))).error).toMatchObject({
      problem: "unreadable",
      message: "no such file",
    });
    expect((await collect(folder)).error?.message).toContain("folder");
  });

  it("closes a stream when the caller stops early", async () => {
    for (const raw of [large, gzipSync(large)]) {
      const stream = Readable.from(chunksOf(raw, [1000]));
      for await (const _ of readChunks(stream)) break;
      expect(stream.destroyed).toBe(true);
    }
  });

  it.skipIf(process.platform === "win32")("yields from a named pipe while it is still open", async () => {
    const path = join(folder, "pipe");
    execFileSync("mkfifo", [path]);
    const chunks = readChunks(path);
    const first = chunks.next();
    const writer = await open(path, "w");
    await writer.write(small);
    expect(new Uint8Array((await first).value)).toEqual(small);
    await writer.close();
    expect((await chunks.next()).done).toBe(true);
  });
});

describe("gzip", () => {
  it("reads several members, and ignores padding between and after them", async () => {
    const [member, padding] = [gzipSync(small), Buffer.alloc(100)];
    const raw = Buffer.concat([member, member, padding, gzipSync(""), member, padding]);
    for (const source of [raw, ...[1, 64, raw.length].map((size) => Readable.from(chunksOf(raw, [size])))])
      expect(await collect(source)).toEqual({ bytes: Buffer.concat([small, small, small]) });
  });

  it("yields all that can be inflated before every cut", async () => {
    const raw = gzipSync(small);
    for (let length = 2; length < raw.length; length++) {
      const part = raw.subarray(0, length);
      const { bytes, error } = await collect(part);
      expect(bytes.equals(gunzipSync(part, { finishFlush: constants.Z_SYNC_FLUSH }))).toBe(true);
      expect(error).toMatchObject({ problem: "cut", offset: length });
    }
  });

  it.each([
    ["small", small],
    ["large", large],
  ])("yields all of a %s file that is damaged after its last byte", async (_, content) => {
    const wrongChecksum = gzipSync(content);
    wrongChecksum[wrongChecksum.length - 6] ^= 1;
    const badBlock = Buffer.concat([gzipSync(content, { finishFlush: constants.Z_SYNC_FLUSH }), Buffer.alloc(9, 0xff)]);
    const trailingText = Buffer.concat([gzipSync(content), Buffer.from("and more")]);
    for (const [raw, isPipe] of [wrongChecksum, badBlock, trailingText].flatMap((raw) => [
      [raw, false],
      [raw, true],
    ])) {
      const { bytes, error } = await collect(isPipe ? Readable.from([raw.subarray(0, -300), raw.subarray(-300)]) : raw);
      expect([bytes.length, bytes.equals(content), error?.problem]).toEqual([content.length, true, "damaged"]);
      expect(error?.offset).toBeGreaterThan(raw.length - 12);
    }
  });

  it("inflates in small chunks, however high the ratio", async () => {
    const raw = gzipSync(Buffer.alloc(8e6));
    for (const source of [raw, Readable.from([raw])]) {
      let total = 0;
      for await (const chunk of readChunks(source)) {
        expect(chunk.length).toBeLessThan(1e6);
        total += chunk.length;
      }
      expect(total).toBe(8e6);
    }
  });
});

describe.runIf(hasProgram("lz4"))("LZ4, as the lz4 program writes it", () => {
  const text = Buffer.from(Array.from({ length: 30_000 }, (_, n) => `frame ${(n * n) % 997}\n`).join(""));
  const mixed = Buffer.concat([text, createHash("shake256", { outputLength: 150_000 }).digest(), text]);
  const packed = (content: Uint8Array, ...options: string[]) =>
    execFileSync("lz4", ["-cq", ...options], { input: content });

  it.each([[[]], [["-B4", "-BD"]], [["-B4", "-BX", "--no-frame-crc"]], [["-9", "-B5"]]])(
    "reads %j",
    async (options) => {
      const skippable = Buffer.from("532a4d1803000000616263", "hex");
      const raw = Buffer.concat([packed(mixed, ...options), skippable, packed(small, ...options)]);
      const { bytes, error } = await collect(Readable.from(chunksOf(raw, [1, 3, 50_000])));
      expect([bytes.equals(Buffer.concat([mixed, small])), error]).toEqual([true, undefined]);
    },
  );

  it("yields what comes before every cut, and no wrong byte", async () => {
    const content = Buffer.concat([text.subarray(0, 1500), Buffer.alloc(900), Buffer.alloc(900, 1), small]);
    const raw = packed(content, "-B4");
    let longest = 0;
    for (let length = 4; length < raw.length; length++) {
      const { bytes, error } = await collect(raw.subarray(0, length));
      expect([bytes.equals(content.subarray(0, bytes.length)), error?.problem, error?.offset]).toEqual([
        true,
        "cut",
        length,
      ]);
      longest = Math.max(longest, bytes.length);
      if (length === raw.length >> 1) expect(bytes.length).toBeGreaterThan(500);
    }
    expect(longest).toBe(content.length);
  });

  it("notices any changed byte that changes the content", async () => {
    const content = text.subarray(0, 1000);
    const raw = packed(content, "-B4");
    for (let at = 4; at < raw.length; at++) {
      const changed = Buffer.from(raw);
      changed[at] ^= 0x91;
      const { bytes, error } = await collect(changed);
      expect(error?.name ?? bytes.equals(content)).toBeOneOf(["CaptureError", true]);
    }
  });
});
