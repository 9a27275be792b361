import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SYN } from "../../src/net/packet.js";
import { caseCount } from "../support/cases.js";
import { decode, samples } from "../support/decode.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, response, Wire } from "../support/l4.js";
import { concat, pattern } from "../support/packets.js";

test.each(samples("l4"))("$name gives its senders' messages and eggs, in frame order", ({ path, want }) => {
  const { names, files, messages } = decode(path);
  const known = ["StateQuery", "StateResponse", "ReceiveEggFile"];
  for (const [name, count] of Object.entries(want.messages ?? {})) {
    expect(names.filter((each) => (known.includes(each) ? each : "other") === name)).toHaveLength(count as number);
  }
  expect(files.map((file) => createHash("sha256").update(file).digest("hex"))).toEqual(
    want.eggs.map((egg: { sha256: string }) => egg.sha256),
  );
  expect(messages.map(({ frame }) => frame)).toEqual(messages.map(({ frame }) => frame).sort((a, b) => a - b));
});

const anyInt = fc.integer({ min: -(2 ** 31), max: 2 ** 31 - 1 });

test("reads messages with any unrecorded values, on any port, however they are split", () => {
  const header = fc.record({ gameID: anyInt, fromHost: anyInt, timeStamp: anyInt, flags: anyInt });
  const unknown = fc.record({ clientID: fc.integer({ min: 6 }), messageID: anyInt, size: fc.nat(300) });
  const property = fc.property(
    header,
    unknown,
    fc.integer({ min: 1, max: 1500 }),
    fc.constantFrom(1501, 51111),
    (values, other, size, podPort) => {
      const wire = new Wire({ podPort });
      const stream = [
        l4Message({ ...values, ...other }, pattern(other.size)),
        query(values),
        ...eggChunks(makeEgg(1200), { ...values, ...other }),
      ];
      const { names, codes, files, states } = decode([
        ...wire.open(),
        ...wire.send(CONSOLE, stream, size),
        ...wire.close(),
      ]);
      expect(names).toEqual(["Unknown", "StateQuery", "ReceiveEggFile", "ReceiveEggFile"]);
      expect({ codes, files, states }).toEqual({ codes: [], files: [makeEgg(1200)], states: ["opened", "closed"] });
    },
  );
  fc.assert(property, { seed: 3, numRuns: 150 });
});

test.each([1501, 51111])("finds every whole message after a start at any byte, on port %d", (podPort) => {
  const messages = [
    ...eggChunks(makeEgg(1100)),
    l4Message({ clientID: 2, messageID: 17 }, pattern(40)),
    query(),
    response(),
    query(),
  ];
  const stream = concat(...messages);
  const starts = messages.map((_, n) => concat(...messages.slice(0, n)).length);
  for (let cut = 0; cut <= starts[5]; cut += cut % 1040 < 48 || cut > 2040 ? 1 : 31) {
    const found = decode(new Wire({ podPort }).send(CONSOLE, stream.subarray(cut), 536)).messages;
    expect(
      found.map(({ bytes, start, end }) => bytes.slice(start, end)),
      `from ${cut}`,
    ).toEqual(messages.filter((_, n) => starts[n] >= cut));
  }
});

test("names the frame that completed a message", () => {
  const wire = new Wire();
  const opening = wire.open();
  const [first, second] = wire.send(CONSOLE, query(), 20);
  expect(decode([...opening, second, wire.segment(POD), first]).messages.map(({ frame }) => frame)).toEqual([6]);
});

describe("unrelated traffic", () => {
  test("stays silent whatever its bytes, with or without its handshake", () => {
    const smallIntegers = fc
      .array(fc.constantFrom(0, 1, 2, 12, 16, 32, 1024), { minLength: 200, maxLength: 600 })
      .map((values) => new Uint8Array(Int32Array.from(values).buffer));
    const property = fc.property(
      fc.oneof(fc.uint8Array({ minLength: 500, maxLength: 3000 }), smallIntegers),
      fc.boolean(),
      (bytes, isWhole) => {
        const wire = new Wire({ podPort: 8080 });
        const frames = [...wire.open(), ...wire.send(POD, concat(Buffer.from("HTTP/1.1 200 OK\r\n\r\n"), bytes), 536)];
        expect(decode(frames.slice(isWhole ? 0 : 4)).events).toEqual([]);
      },
    );
    fc.assert(property, { seed: 4, numRuns: caseCount(300) });
  });

  test("stays silent when a download holds real messages, or a client's port is 1501", () => {
    const wire = new Wire({ podPort: 80, consolePort: 1501 });
    const download = concat(Buffer.from("HTTP/1.1 200 OK\r\n\r\n"), query(), response(), ...eggChunks(makeEgg(3000)));
    expect(decode([...wire.open(), ...wire.send(POD, download), ...wire.close()]).events).toEqual([]);
  });
});

describe("a faulty sender", () => {
  const run = (...messages: Uint8Array[]) => {
    const wire = new Wire();
    return decode([...wire.open(), ...messages.map((message) => wire.segment(CONSOLE, message))]);
  };

  test("an absurd length is a malformed header, and the next message is found", () => {
    const absurd = query().fill(0x7f, 16, 20);
    const { messages, codes } = run(query(), absurd, query());
    expect(messages.map(({ malformed }) => malformed)).toEqual([
      undefined,
      expect.stringContaining("2,139,062,159 bytes"),
      undefined,
    ]);
    expect(codes).toEqual(["stream-undecoded"]);
  });

  test("a short message keeps its fields, and a long one shows its spare bytes", () => {
    const [short, long] = run(
      l4Message({ clientID: 5, messageID: 1 }, [7, 0, 0, 0]),
      l4Message({ clientID: 4, messageID: 3 }, [1, 0, 0, 0, 9]),
    ).messages;
    expect(short).toMatchObject({
      message: "StateResponse",
      fields: { respondingHostID: 7 },
      malformed: expect.stringContaining("applicationState"),
    });
    expect(long.end - long.claimedEnd).toBe(1);
  });

  test("big-endian messages are not misread three bytes further on", () => {
    const swapped = Buffer.from(query()).swap32();
    expect(run(swapped, swapped, swapped)).toMatchObject({ names: [], codes: ["wrong-byte-order"] });
    const wire = new Wire({ podPort: 51111 });
    expect(decode([1, 2, 3].map(() => wire.segment(CONSOLE, swapped)))).toMatchObject({
      names: [],
      codes: ["wrong-byte-order"],
    });
  });
});

test("tells refused, unanswered, reset and joined connections apart", () => {
  const [refused, silent, crashed, old] = [1, 2, 3, 4].map((n) => new Wire({ consolePort: 40000 + n }));
  const syn = silent.segment(CONSOLE, [], SYN);
  const frames = [
    refused.segment(CONSOLE, [], SYN),
    refused.reset(),
    syn,
    syn,
    ...crashed.open(),
    crashed.reset(),
    ...old.poll(),
  ];
  expect(decode(frames).states.sort()).toEqual(["joined", "opened", "refused", "reset", "unanswered"]);
});
