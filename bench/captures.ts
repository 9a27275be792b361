import { join } from "node:path";
import { quote, shell } from "./measure.js";

export type Profile = "polls" | "eggs" | "thor";

/** A capture with its right answers. */
export interface Capture {
  /** Quoted for the shell. */
  readonly path: string;
  readonly frames: number;
  readonly messages: number;
  readonly eggs: number;
  readonly sha256OfSortedEggHashes: string;
}

export function makeCapture(profile: Profile, frames: number, seed: number, folder: string): Capture {
  const path = quote(join(folder, "capture.pcapng"));
  return { path, ...JSON.parse(shell(`../shared/tools/make-bench-capture ${profile} ${frames} ${path} ${seed}`)) };
}
