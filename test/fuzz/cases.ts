import { readFileSync } from "node:fs";
import { samples } from "../support/decode.js";
import { DAMAGE, type Random, Specimen, seeded } from "./mutate.js";

const MAX_FRAMES = 60;

export const specimens = [...samples("l4"), ...samples("netchan")].map(({ path, want }) => ({
  path,
  specimen: new Specimen(readFileSync(path), MAX_FRAMES),
  digests: [...(want.eggs ?? []), ...(want.maps ?? [])].map((file): string => file.sha256),
}));

/** A case depends on its seed alone, which a failure names. */
export function forEachCase(
  count: number,
  check: (specimen: Specimen, random: Random, seed: number) => void,
  first = Number(process.env.FUZZ_FROM ?? 0),
): void {
  for (let seed = first; seed < first + count; seed++) {
    const { path, specimen } = specimens[seed % specimens.length];
    try {
      check(specimen, seeded(Math.imul(seed, 0x85ebca6b)), seed);
    } catch (cause) {
      throw new Error(`seed ${seed} on ${path}`, { cause });
    }
  }
}

export const mutantOf = (specimen: Specimen, random: Random) =>
  random(4) ? specimen.withFrames(DAMAGE, random) : specimen.withBytes(random);
