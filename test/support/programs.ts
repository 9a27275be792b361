import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { IS_FULL_RUN } from "./cases.js";

/**
 * The path of the first of these programs that is on the PATH. Without one, a test that needs it skips itself; but in
 * CI, which must run every test, this throws.
 */
export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const ending = process.platform === "win32" ? ".exe" : "";
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name + ending))).find(existsSync);
  if (!path && IS_FULL_RUN) throw new Error(`CI needs ${names[0]}, which .ci/run should have installed`);
  return path;
}

export const hasProgram = (...names: string[]) => findProgram(...names) !== undefined;
