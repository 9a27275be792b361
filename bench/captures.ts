import { join } from "node:path";
import { quote, shell } from "./measure.js";
import { type Answers, SHAPES, writeShape } from "./shapes.js";

export const GAMES = ["doom", "netchan", "tetrinet"] as const;
export const PROFILES = ["polls", "eggs", "thor", "connections", "unrelated", "reordered", ...GAMES] as const;
export type Profile = (typeof PROFILES)[number];

/** A capture with its right answers. */
export interface Capture extends Answers {
  /** Quoted for the shell. */
  readonly path: string;
}

export function makeCapture(profile: Profile, frames: number, seed: number, folder: string): Capture {
  const file = join(folder, "capture.pcapng");
  const path = quote(file);
  const answers: Answers =
    profile in SHAPES
      ? writeShape(profile as keyof typeof SHAPES, frames, seed, file)
      : JSON.parse(shell(`../shared/tools/make-bench-capture ${profile} ${frames} ${path} ${seed}`));
  return { path, ...answers };
}
