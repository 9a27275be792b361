import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  FRAGMENT_OVERHEAD,
  type Fragment,
  FragmentReassembler,
  MAX_AGE_FRAMES,
  MAX_AGE_SECONDS,
  MAX_DATAGRAM_LENGTH,
  MAX_FRAGMENTS_PER_DATAGRAM,
  MAX_PENDING_BYTES,
  MAX_PENDING_DATAGRAMS,
} from "../../src/net/ip-fragments.js";
import { sliced, type TestFrame } from "../support/files.js";
import { concat, ipFrame, pattern, UDP, udp, withChecksum } from "../support/packets.js";
import { type Decoded, decode } from "./decode.js";

const payload = pattern(93);
const datagram = udp({ payload });

function delivered(frames: TestFrame[]): Decoded[] {
  return decode(frames).filter(({ what }) => what === "udp");
}

describe.each([
  ["10.0.0.1", "10.0.0.1:40000"],
  ["fe80::1", "[fe80::1]:40000"],
])("fragments from %s", (source, endpoint) => {
  function piece(offset: number, end: number, whole = datagram, ipId = 1): Uint8Array {
    const fragment = { offset, more: end < whole.length };
    return ipFrame(UDP, whole.subarray(offset, end), { source, ipId, fragment, padTo: 60 });
  }

  it("are joined in any order, with duplicates and overlaps", () => {
    const pieces = [
      piece(0, 8),
      piece(0, 8),
      piece(8, 48),
      piece(24, 64),
      piece(24, 64),
      piece(64, 96),
      piece(96, 101),
    ];
    fc.assert(
      fc.property(fc.shuffledSubarray(pieces, { minLength: pieces.length }), (frames) => {
        expect(delivered(frames)).toMatchObject([{ payload, missing: 0, source: endpoint }]);
      }),
      { seed: 5 },
    );
  });

  it("give nothing while there is a hole", () => {
    expect(decode([piece(0, 48), piece(56, 101)])).toEqual(
      Array(2).fill({ what: expect.stringContaining("fragment") }),
    );
  });

  const summed = withChecksum(UDP, datagram, { source });
  const spoilt = concat(summed.subarray(0, 30), [0xee], summed.subarray(31));

  it("that differ where they overlap give the reading that fits the checksum", () => {
    expect(delivered([piece(0, 48, summed), piece(24, 101, spoilt)])).toMatchObject([{ payload }]);
    expect(delivered([piece(0, 48, spoilt), piece(24, 101, summed)])).toMatchObject([{ payload }]);
    expect(delivered([piece(0, 48, spoilt), piece(0, 48, summed), piece(48, 101, summed)])).toMatchObject([
      { payload },
    ]);
  });

  it("that differ give nothing without a checksum", () => {
    expect(delivered([piece(0, 48), piece(24, 101, spoilt)])).toEqual([]);
  });

  it("are not spoilt by a stale one with the same identification", () => {
    const stale = piece(48, 101, udp({ payload: pattern(93, 7) }));
    const frames = [ipFrame(UDP, summed, { source }), stale, piece(0, 48, summed), piece(48, 101, summed)];
    expect(delivered(frames)).toMatchObject([{ payload }, { payload }]);
  });

  it("of two datagrams stay apart", () => {
    const second = udp({ payload: pattern(93, 7) });
    const frames = [piece(0, 48), piece(0, 48, second, 2), piece(48, 101, second, 2), piece(48, 101)];
    expect(delivered(frames)).toMatchObject([{ payload: pattern(93, 7) }, { payload }]);
  });

  it("that are sliced give the start, and count the rest as missing", () => {
    const first = piece(0, 48);
    expect(delivered([sliced(first, first.length - 10), piece(48, 101)])).toMatchObject([
      { payload: payload.subarray(0, 30), missing: 63 },
    ]);
  });

  it("expire", () => {
    const late = { bytes: piece(48, 101), seconds: MAX_AGE_SECONDS + 1 };
    expect(delivered([{ bytes: piece(0, 48), seconds: 0 }, late])).toEqual([]);
  });
});

describe("FragmentReassembler", () => {
  const now = { frame: 1, time: null };

  function fragment(id: number, offset: number, length: number, isLast = false): Fragment {
    return { addresses: pattern(8), id, protocol: UDP, offset, length, data: new Uint8Array(length), isLast };
  }

  it.each([
    ["count", MAX_PENDING_DATAGRAMS, 8],
    ["bytes", MAX_PENDING_BYTES / 32_768, 32_768 - FRAGMENT_OVERHEAD],
  ])("forgets the oldest datagram past its limit of %s", (_, room, length) => {
    const reassembler = new FragmentReassembler();
    for (let id = 0; id <= room; id++) reassembler.add(fragment(id, 0, length), now);
    expect(reassembler.add(fragment(1, length, 1, true), now)).toBeDefined();
    expect(reassembler.add(fragment(0, length, 1, true), now)).toBeUndefined();
  });

  it("ages by frames where there is no time", () => {
    const reassembler = new FragmentReassembler();
    reassembler.add(fragment(1, 0, 8), now);
    expect(reassembler.add(fragment(1, 8, 1, true), { frame: MAX_AGE_FRAMES + 2, time: null })).toBeUndefined();
  });

  it("gives up on a datagram that is too long, or in too many pieces", () => {
    const reassembler = new FragmentReassembler();
    reassembler.add(fragment(1, 0, 65_528), now);
    expect(reassembler.add(fragment(1, 65_528, MAX_DATAGRAM_LENGTH - 65_527, true), now)).toBeUndefined();
    for (let n = 0; n < MAX_FRAGMENTS_PER_DATAGRAM; n++) reassembler.add(fragment(2, 8 * n, 8), now);
    expect(reassembler.add(fragment(2, 8 * MAX_FRAGMENTS_PER_DATAGRAM, 1, true), now)).toBeUndefined();
  });

  it("copies what it keeps", () => {
    const reassembler = new FragmentReassembler();
    const first = fragment(1, 0, 8);
    reassembler.add(first, now);
    first.data.fill(0xee);
    first.addresses.fill(0xee);
    expect(reassembler.add(fragment(1, 8, 1, true), now)?.bytes).toEqual(concat(pattern(8), new Uint8Array(9)));
  });
});
