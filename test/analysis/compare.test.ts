import { expect, test } from "vitest";
import { compareProfiles } from "../../src/analysis/compare/compare.js";
import { Profile, TooVariedError } from "../../src/analysis/compare/profile.js";
import { Audience } from "../../src/analysis/observer.js";
import { sha256 } from "../../src/output/digest.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { decode } from "../support/decode.js";
import { CONSOLE, l4Message, makeEgg, Wire } from "../support/l4.js";
import { concat, u32, udpFrame } from "../support/packets.js";

function profileOf(frames: Uint8Array[], options = {}) {
  const profile = new Profile(sha256);
  decode(frames, options).events.forEach(new Audience([profile]).onEvent);
  return profile;
}

function unknowns(messages: Uint8Array[]) {
  const wire = new Wire();
  return profileOf([...wire.open(), ...wire.poll(), ...wire.send(CONSOLE, messages)]);
}

test("a user's protocol is aligned by its own roles, whoever speaks first", () => {
  const protocols = [
    resolveProtocol({
      name: "duel",
      endian: "big",
      on: { udp: [7001] },
      roles: { client: "knight", server: "referee" },
      messages: [{ name: "Score", fields: [{ name: "points", type: "u8" }] }],
    }),
  ];
  const up = (points: number) =>
    udpFrame({
      source: "10.0.0.1",
      destination: "10.0.0.2",
      sourcePort: 900,
      destinationPort: 7001,
      payload: [points],
    });
  const down = (points: number) =>
    udpFrame({
      source: "10.0.0.2",
      destination: "10.0.0.1",
      sourcePort: 7001,
      destinationPort: 900,
      payload: [points],
    });
  const [first, second] = [
    [up(1), down(2)],
    [down(3), up(1)],
  ].map((frames) => profileOf(frames, { protocols }));
  expect(compareProfiles(first, second)).toMatchObject([{ role: "referee", field: "points", first: [2], second: [3] }]);
});

test("constant bodies that differ only far from their start are told apart", () => {
  const [first, second] = [1, 2].map((last) =>
    unknowns([l4Message({ messageID: 9 }, Buffer.alloc(600).fill(last, 599))]),
  );
  expect(compareProfiles(first, second)).toMatchObject([{ field: "body" }]);
  expect(compareProfiles(first, first)).toEqual([]);
});

test("eggs in chunks of another size are compared as whole files", () => {
  const [first, second] = [1, 2].map((seed) => {
    const [wire, egg] = [new Wire(), makeEgg(1500, seed)];
    const chunks = [0, 1, 2].map((n) => {
      const header = [n, egg.length, 500].flatMap((value) => u32(value, true));
      return l4Message({ messageID: 3, flags: 1 }, concat(header, egg.subarray(500 * n, 500 * (n + 1))));
    });
    return profileOf([...wire.open(), ...wire.poll(), ...wire.send(CONSOLE, chunks), ...wire.close()]);
  });
  expect(compareProfiles(first, second)).toMatchObject([{ field: "egg (SHA-256)" }]);
});

test("bodies that vary say nothing", () => {
  const [first, second] = [0, 100].map((from) =>
    unknowns([1, 2, 3].map((n) => l4Message({ messageID: 9 }, [from + n]))),
  );
  expect(compareProfiles(first, second)).toEqual([]);
});

test("more kinds of message than can be kept are refused, and not left out", () => {
  const kinds = (count: number) => Array.from({ length: count }, (_, messageID) => l4Message({ messageID }, [1]));
  expect(unknowns(kinds(2500)).kinds.size).toBe(2502);
  expect(() => unknowns(kinds(10_000))).toThrow(TooVariedError);
});
