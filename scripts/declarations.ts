import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const FOLDER = "dist/types";
const ENTRY = join(FOLDER, "src/index.d.ts");

/** The declaration files that `entry` leads to. Throws if one needs a package, since users get none of ours. */
function reachableFrom(entry: string): Set<string> {
  const paths = new Set([entry]);
  for (const path of paths) {
    for (const [, name] of readFileSync(path, "utf8").matchAll(/(?:^import |\bfrom |\bimport\()"([^"]+)"/gm)) {
      if (name.startsWith(".")) paths.add(join(dirname(path), name.replace(/\.js$/, ".d.ts")));
      else throw new Error(`the library's types must not need ${name}, but ${path} imports it`);
    }
  }
  return paths;
}

/** Writes the library's types. The compiler declares every file that the code uses, and most of those are removed. */
export async function writeDeclarations(): Promise<void> {
  const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
  // `npm run typecheck` does the checking.
  await promisify(execFile)(process.execPath, [tsc, "--project", "tsconfig.types.json", "--noCheck"]);
  const needed = reachableFrom(ENTRY);
  for (const name of readdirSync(FOLDER, { recursive: true, encoding: "utf8" })) {
    const path = join(FOLDER, name);
    if (name.endsWith(".d.ts") && !needed.has(path)) rmSync(path);
  }
}
