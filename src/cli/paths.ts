import { existsSync, type Stats, statSync } from "node:fs";
import { parse, resolve, sep } from "node:path";
import { isWindowsPipe } from "../input/file.js";
import { UsageError } from "./status.js";

/** Windows shells leave wildcards to the program, and a ring buffer has too many files to type. */
export async function expand(path: string): Promise<string[]> {
  // A root may hold a question mark of its own, as in \\?\C:\
  const { root } = parse(path);
  const wildcard = path.slice(root.length).search(/[*?]/);
  if (wildcard < 0 || existsSync(path)) return [path];
  // The library knows neither drives nor shares, so it gets only what follows the last folder without a wildcard.
  const slashed = path.replaceAll(sep, "/");
  const folder = path.slice(0, Math.max(root.length, slashed.lastIndexOf("/", root.length + wildcard) + 1));
  const { glob } = await import("tinyglobby");
  const matches = await glob(slashed.slice(folder.length).replace(/[()[\]{}!@+|]/g, "\\$&"), {
    cwd: resolve(folder),
    expandDirectories: false,
    caseSensitiveMatch: process.platform === "linux",
  });
  return matches.length ? matches.sort().map((match) => folder + match.replaceAll("/", sep)) : [path];
}

export async function onlyMatch(pattern: string): Promise<string> {
  const paths = await expand(pattern);
  if (paths.length > 1) throw new UsageError(`${pattern} matches ${paths.length} files; name one`);
  return paths[0];
}

function statOf(path: string): Stats | undefined {
  try {
    return isWindowsPipe(path) ? undefined : statSync(path);
  } catch {
    return undefined;
  }
}

/** Windows' NUL. Node would create a real file of that name, which Explorer cannot delete. */
export function isNullDevice(path: string): boolean {
  return process.platform === "win32" && /(^|[\\/])nul:?$/i.test(path);
}

/** A device, a pipe or a name for an open descriptor, which has no content to keep and cannot be renamed. */
export function isStream(path: string): boolean {
  if (isWindowsPipe(path) || isNullDevice(path) || /^\/dev\/(stdout|stderr|fd\/\d+)$/.test(path)) return true;
  const stats = statOf(path);
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/**
 * Refuses the whole command if one of several captures is missing. Such a word is often a piece of an unquoted filter,
 * or an output without its -o, and a result that ignored it would mislead.
 */
export function refuseMissing(paths: readonly string[]): void {
  for (const [index, path] of paths.entries()) {
    const stats = statOf(path);
    if (path === "-" || isWindowsPipe(path) || (stats && !stats.isDirectory())) continue;
    const advice = /^[=!<>&|]/.test(path) ? "; put a filter in quotes" : "; an output takes -o in front";
    throw new UsageError(`${path}: ${stats ? "a folder, not a file" : "no such file"}${index > 0 ? advice : ""}`);
  }
}

export function isSameFile(first: string, second: string): boolean {
  const [a, b] = [statOf(first), statOf(second)];
  return Boolean(a?.isFile() && a.ino === b?.ino && a.dev === b.dev && a.size === b.size);
}
