import fc from "fast-check";
import { expect, test } from "vitest";
import { at, otherTraffic } from "../reassembly/timing.js";
import { caseCount } from "../support/cases.js";
import { decode } from "../support/decode.js";
import { sliced, type TestFrame } from "../support/files.js";
import { HOST, Match, mapChunks, netchanPacket, reliable } from "../support/netchan.js";
import { pattern } from "../support/packets.js";

const map = pattern(6144);
const sendMap = (match: Match) => mapChunks(map).map((chunk, n) => match.data(HOST, 0, reliable(n, chunk)));
const fin = (match: Match) => match.raw(HOST, netchanPacket(match.ids[0], 5));

test("under reordering, duplication, loss and slicing, a map is exact or absent, and present if captured", () => {
  const sighting = fc.record({
    delay: fc.constantFrom(0, 0, 0, 1.5, 4.5, 30),
    kept: fc.oneof({ weight: 6, arbitrary: fc.constant(9999) }, { weight: 1, arbitrary: fc.nat(550) }),
  });
  const sightings = fc.oneof(
    { weight: 30, arbitrary: fc.array(sighting, { minLength: 1, maxLength: 3 }) },
    fc.constant([]),
  );
  let whole = 0;
  const property = fc.property(fc.array(sightings, { minLength: 12, maxLength: 12 }), fc.boolean(), (fates, plain) => {
    const match = new Match({ plain });
    const arrivals: { order: number; frame: TestFrame }[] = fin(match).map((frame) => ({ order: 12, frame }));
    for (const [n, hops] of sendMap(match).entries()) {
      for (const [copy, { delay, kept }] of fates[n].entries()) {
        const frame = hops[copy % hops.length];
        arrivals.push({ order: n + delay, frame: sliced(frame, Math.min(kept, frame.length)) });
      }
    }
    const { files } = decode([
      ...match.open(),
      ...arrivals.sort((a, b) => a.order - b.order).map(({ frame }) => frame),
    ]);
    const isCaptured = fates.every((copies) => copies.some(({ kept }) => kept === 9999));
    expect(files).toEqual(isCaptured ? [map] : []);
    whole += files.length;
  });
  fc.assert(property, { seed: 9, numRuns: caseCount(500) });
  expect(whole).toBeGreaterThan(caseCount(500) / 6);
});

test("a map that a Fin breaks off is reported at the Fin, in frame order", () => {
  const match = new Match();
  const start = [...match.open(), ...sendMap(match).slice(0, 5).flat(), ...fin(match)];
  const later = [...otherTraffic(300), ...new Match({ ids: [5, 6] }).open()];
  const { events, transfers } = decode([...at(0, start), ...at(3, later)]);
  expect(transfers).toMatchObject([{ missing: [[2560, 6144]], frame: start.length - 1 }]);
  expect(events.map(({ frame }) => frame)).toEqual(events.map(({ frame }) => frame).sort((a, b) => a - b));
});

test.each([1, 3])("%i chat lines that the capture lacks do not split a map", (lines) => {
  const match = new Match();
  const sent = mapChunks(map).map((chunk, n) => match.data(HOST, 0, reliable(n > 0 ? n + lines : 0, chunk)));
  expect(decode([...match.open(), ...sent.flat()]).transfers).toMatchObject([{ complete: true, data: map }]);
});

test.each([false, true])("a map that is unfinished when the capture ends is reported (plain UDP: %s)", (plain) => {
  const match = new Match({ plain });
  const { transfers } = decode([...match.open(), ...sendMap(match).slice(0, 5).flat()]);
  expect(transfers).toMatchObject([{ missing: [[2560, 6144]] }]);
});
