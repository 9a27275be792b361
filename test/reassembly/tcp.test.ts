import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ACK, FIN, PSH, RST, SYN } from "../../src/net/packet.js";
import { MAX_CONNECTIONS } from "../../src/reassembly/tcp/assembler.js";
import type { TcpConnection } from "../../src/reassembly/tcp/connection.js";
import { caseCount } from "../support/cases.js";
import { decode } from "../support/decode.js";
import { START_SECONDS, sliced, type TestFrame } from "../support/files.js";
import { CONSOLE, POD, query, Wire } from "../support/l4.js";
import { pattern } from "../support/packets.js";

/** Each direction that carried anything, with null for a missing byte. */
function reassemble(frames: TestFrame[]) {
  const streams: { bytes: (number | null)[]; conflicts: number }[] = [];
  const tcp = (connection: TcpConnection) => {
    for (const stream of connection.streams) {
      const result = { bytes: [] as (number | null)[], conflicts: 0 };
      streams.push(result);
      stream.reader = {
        begin: () => undefined,
        end: () => undefined,
        tooLate: () => expect.unreachable(),
        conflict: () => result.conflicts++,
        gap: (_, size) => result.bytes.push(...new Array(size).fill(null)),
        data(buffer) {
          result.bytes.push(...buffer.bytes.subarray(buffer.start, buffer.end));
          buffer.start = buffer.end;
        },
      };
    }
  };
  decode(frames, {}, { tcp });
  return streams.filter((stream) => stream.bytes.length);
}

const text = (frames: TestFrame[]) =>
  reassemble(frames).map(({ bytes }) => bytes.map((byte) => String.fromCharCode(byte ?? 63)).join(""));
const ascii = (string: string) => Buffer.from(string);

test("agrees with a naive model in which the first copy of a byte is shown, and any other is a conflict", () => {
  const segment = fc.record({
    offset: fc.nat(200),
    size: fc.integer({ min: 2, max: 60 }),
    version: fc.nat(1),
    kept: fc.option(fc.nat(60), { freq: 2 }),
  });
  const firstSequence = fc.constantFrom(0, 1000, 2 ** 31 - 100, 2 ** 32 - 100);
  const property = fc.property(
    fc.array(segment, { minLength: 1, maxLength: 30 }),
    firstSequence,
    (segments, sequence) => {
      const wire = new Wire({ sequences: [sequence, 5] });
      const frames: TestFrame[] = wire.open();
      const model: (number | null)[] = new Array(Math.max(...segments.map(({ offset, size }) => offset + size))).fill(
        null,
      );
      let conflicts = false;
      for (const { offset, size, version, kept } of segments) {
        const bytes = pattern(size, offset + version);
        const captured = bytes.subarray(0, kept ?? size);
        captured.forEach((byte, n) => {
          conflicts ||= (model[offset + n] ?? byte) !== byte;
          model[offset + n] ??= byte;
        });
        frames.push(sliced(wire.segment(CONSOLE, bytes, ACK | PSH, sequence + 1 + offset), 54 + captured.length));
      }
      const [stream] = reassemble(frames);
      expect(stream.bytes).toEqual(model);
      expect(stream.conflicts > 0).toBe(conflicts);
    },
  );
  fc.assert(property, { seed: 1, numRuns: caseCount(1000) });
});

test("gives the same stream for any order and repetition of a connection's frames", () => {
  const wire = new Wire();
  const frames = [
    ...wire.open(),
    ...wire.send(CONSOLE, ascii("the quick brown fox"), 3),
    wire.segment(POD, ascii("ok")),
    ...wire.close(),
  ];
  const timed = frames.map((bytes, n) => ({ bytes, seconds: START_SECONDS, nanos: 1000 * n }));
  const twice = fc.shuffledSubarray([...timed, ...timed], { minLength: 2 * timed.length });
  fc.assert(
    fc.property(twice, (shuffled) => void expect(text(shuffled).sort()).toEqual(["ok", "the quick brown fox"])),
    { seed: 2, numRuns: caseCount(500) },
  );
});

test("takes data on SYN, FIN and RST", () => {
  const wire = new Wire();
  const frames = [
    wire.segment(CONSOLE, ascii("on syn "), SYN),
    wire.segment(POD, [], SYN | ACK),
    wire.segment(CONSOLE, ascii("on fin"), FIN | ACK),
    wire.segment(POD, ascii("on rst"), RST | ACK),
  ];
  expect(text(frames).sort()).toEqual(["on rst", "on syn on fin"]);
});

test("never lets a keep-alive's garbage byte stand for data", () => {
  const wire = new Wire();
  const opening = wire.open();
  const [data, ack] = [wire.segment(CONSOLE, ascii("abcd")), wire.segment(POD)];
  const keepAlive = wire.segment(CONSOLE, ascii("X"), ACK, wire.sequences[CONSOLE] - 1);
  const more = wire.segment(CONSOLE, ascii("ef"));
  expect(reassemble([...opening, data, ack, keepAlive, more])).toEqual([{ bytes: [...ascii("abcdef")], conflicts: 0 }]);
  expect(text([...opening, keepAlive, data, ack, more])).toEqual(["abcdef"]);
  expect(text([...opening, ack, keepAlive, more])).toEqual(["????ef"]);
});

test("reports bytes that only the FIN shows to be missing", () => {
  const wire = new Wire();
  const frames = [...wire.open(), ...wire.send(CONSOLE, ascii("abcdef"), 3).slice(0, 1), ...wire.close()];
  expect(text(frames)).toEqual(["abc???"]);
});

describe("a reused address pair", () => {
  const use = (sequence: number, word: string) => {
    const wire = new Wire({ consolePort: 1501, sequences: [sequence, sequence + 77] });
    return [...wire.open(), ...wire.send(CONSOLE, ascii(word), 2), ...wire.close()];
  };

  test.each([5_000_000, 1004, 1000, 10])("starts a new stream, with first sequence numbers 1000 and %d", (second) => {
    expect(text([...use(1000, "first one"), ...use(second, "second")])).toEqual(["first one", "second"]);
  });

  test("starts a new stream when the first was never closed, or the second's handshake was missed", () => {
    expect(text([...use(1000, "first").slice(0, -3), ...use(7_000_000, "second")])).toEqual(["first", "second"]);
    expect(text([...use(1000, "first"), ...use(7_000_000, "second").slice(3)])).toEqual(["first", "second"]);
  });

  test("does not read late copies of the earlier connection again", () => {
    const timed = [...use(1000, "first"), ...use(1002, "second")].map((bytes, n) => ({
      bytes,
      seconds: START_SECONDS + n,
    }));
    expect(text([...timed, ...timed])).toEqual(["first", "second"]);
  });
});

test("keeps a pod's connection through a flood of unrelated ones", () => {
  const pod = new Wire();
  const opening = pod.open();
  const [head, tail] = pod.send(CONSOLE, query(), 20);
  const flood = Array.from({ length: 2 * MAX_CONNECTIONS }, (_, n) =>
    new Wire({ podPort: 80, consolePort: 2000 + n }).segment(CONSOLE, [], SYN),
  );
  const { names, codes } = decode([...opening, head, ...flood, tail]);
  expect({ names, codes }).toEqual({ names: ["StateQuery"], codes: [] });
});
