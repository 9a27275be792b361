// The central promise: a file that is called whole is what the receiver got, and what was all captured is whole.

import { expect, test } from "vitest";
import { readInTimeOrder } from "../../src/capture/merge.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { type Random, seeded } from "../fuzz/mutate.js";
import { caseCount } from "../support/cases.js";
import { pcapFile, START_SECONDS } from "../support/files.js";
import { makeEgg, query, response, variantChunks } from "../support/l4.js";
import { concat } from "../support/packets.js";
import { type Faults, Network, Session, type Sighting } from "../support/tcp-simulation.js";

const CASES = caseCount(600);
/** Seeds that have given a wrong egg. Every run includes them. */
const ONCE_WRONG = [300874, 304748, 502572, 703046, 1104546, 1206717, 1302834, 1400763, 1500688];
const CHUNK_HEADER = 40;
const text = (bytes: ArrayLike<number>) => Buffer.from(bytes as Uint8Array).toString("latin1");
const pick = <Item>(random: Random, ...items: Item[]): Item => items[random(items.length)];

function drawFaults(random: Random): Faults {
  const rate = () => pick(random, 0, 0, 3, 15);
  const isOffloaded = random(4) === 0;
  const forged = pick(random, 0, 0, 0, 10);
  return {
    lostBeforeTap: rate(),
    lostAfterTap: rate(),
    // Offloaded checksums are seen at the sender, before any damage.
    damaged: isOffloaded ? 0 : rate(),
    // No evidence can tell a forged copy from the true one that the tap missed.
    missed: forged ? 0 : pick(random, 0, 0, 5),
    forged,
    closedWindow: rate(),
    stray: pick(random, 0, 0, 5),
    pause: rate(),
    isOffloaded,
    isOneSided: random(6) === 0,
  };
}

/** Plays up to three sessions with the same ports and numbers. */
function simulate(random: Random) {
  const faults = drawFaults(random);
  const network = new Network(random, faults);
  const firstSequences = [pick(random, 7100, 2 ** 32 - 3000), 6233];
  const podPort = pick(random, 1501, 1501, 51111);
  // Eggs of one size are the ones that could be mixed.
  const size = 100 + random(6000);
  const variant = {
    size: pick(random, 1000, 1000, 1000, 480, 64 + random(2000)),
    firstNumber: pick(random, 0, 0, 1),
    isPadded: random(3) > 0,
    trailer: pick(random, 0, 0, 4),
  };
  const story = { isAmbiguous: false, stepsBack: false };
  const [received, unacknowledged, required]: string[][] = [[], [], []];
  let seed = 0;
  for (let left = 1 + random(3); left > 0; left--) {
    const session = new Session(network, firstSequences, podPort);
    session.isTapped = random(5) > 0;
    session.open();
    session.isTapped = true;
    const breaksOff = left > 1 && random(2) === 0;
    for (let eggs = 1 + random(2); eggs > 0; eggs--) {
      for (let polls = 1 + random(2); polls > 0; polls--) {
        session.send(query());
        session.answer(response());
        network.seconds += 2;
      }
      const chunks = variantChunks(makeEgg(size, ++seed), variant);
      let at = session.stream.length;
      session.send(concat(...chunks), breaksOff && eggs === 1 ? 1 + random(2) : undefined);
      const parts = chunks.map((chunk) => {
        const start = at;
        at += chunk.length;
        return [start + CHUNK_HEADER, start + CHUNK_HEADER + Buffer.from(chunk).readInt32LE(36)];
      });
      const got = parts.map(([start, end]) => text(session.received.slice(start, end))).join("");
      // One that was sent whole, and never acknowledged, is written as it was sent.
      (got.length === size ? received : unacknowledged).push(got.length === size ? got : text(makeEgg(size, seed)));
      const isCaptured = session.captured.slice(parts[0][0] - CHUNK_HEADER, at).every(Boolean);
      if (session.received.length >= at && isCaptured && !faults.forged) required.push(got);
    }
    if (!breaksOff) session.close();
    const [step, resetsIds] = [pick(random, 0.4, 3, 100, -3, -60), random(3) === 0];
    story.isAmbiguous ||= breaksOff || (resetsIds && left > 1);
    story.stepsBack ||= step < 0 && left > 1;
    network.seconds += step;
    if (resetsIds) network.ipIds = [1, 1];
  }
  const isReceived = (file: string) =>
    received.includes(file) || unacknowledged.includes(faults.forged ? file.replace(/[A-Z](?=ow)/g, "r") : file);
  return { sightings: network.sightings, isReceived, required, story };
}

/** Adds a second tap's copies, so many seconds later. */
function withLateTap(sightings: Sighting[], lag: number): Sighting[] {
  // The order goes by the true time, which never steps back.
  let time = 0;
  const timed = sightings.flatMap((sighting, n) => {
    time += n ? Math.max(0.002, sighting.seconds - sightings[n - 1].seconds) : 0;
    return [0, lag].map((late) => ({ ...sighting, seconds: sighting.seconds + late, order: time + late }));
  });
  return timed.sort((a, b) => a.order - b.order);
}

/** Cuts a capture into files that share some frames, in any order. */
function intoFiles(sightings: Sighting[], random: Random): Sighting[][] {
  const files: Sighting[][] = [];
  for (let at = 0; at < sightings.length; ) {
    const end = at + 5 + random(40);
    files.splice(random(files.length + 1), 0, sightings.slice(Math.max(0, at - pick(random, 0, 4)), end));
    at = end;
  }
  return files;
}

async function wholeFiles(captures: Sighting[][]): Promise<string[]> {
  const whole: string[] = [];
  const onEvent = (event: CaptureEvent) => {
    if (event.kind === "transfer" && event.complete) whole.push(text(event.data));
  };
  const decoder = new CaptureDecoder(onEvent, { protocols: builtInProtocols(), lendsBytes: true });
  const files = captures.map((sightings, n) => {
    const frames = sightings.map(({ bytes, seconds }) => ({
      bytes,
      seconds: START_SECONDS + Math.floor(seconds),
      nanos: Math.floor((seconds % 1) * 1e9),
    }));
    return {
      name: `file ${n}`,
      async *open() {
        yield new Uint8Array(pcapFile(frames));
      },
    };
  });
  for await (const error of readInTimeOrder(files, decoder)) expect(error).toBeUndefined();
  decoder.end();
  return whole;
}

test("an egg is what the pod received or is not whole, and is whole if it was captured", { timeout: 0 }, async () => {
  let [written, flawed] = [0, 0];
  const first = Number(process.env.FUZZ_FROM ?? 0);
  for (const seed of [...Array.from({ length: CASES }, (_, n) => first + n), ...ONCE_WRONG]) {
    const random = seeded(Math.imul(seed, 0x85ebca6b));
    const { sightings, isReceived, required, story } = simulate(random);
    const lag = pick(random, 0, 0, 0, 0.0005, 1.2);
    const seen = lag ? withLateTap(sightings, lag) : sightings;
    // Files have only their times to be ordered by.
    const files = await wholeFiles(!story.stepsBack && random(3) === 0 ? intoFiles(seen, random) : [seen]);
    const lost = required.filter((egg) => !files.includes(egg)).length;
    const wrong = files.filter((file) => !isReceived(file)).length;
    // After a restart in mid-egg, or with the same IP IDs, a capture cannot always show where the new session begins.
    expect({ seed, wrong, lost: story.isAmbiguous ? 0 : lost }).toEqual({ seed, wrong: 0, lost: 0 });
    if (lost > 0 || new Set(files).size < files.length) flawed++;
    written += files.length;
  }
  expect(flawed).toBeLessThan(CASES / 100 + 1);
  expect(written).toBeGreaterThan(CASES);
});
