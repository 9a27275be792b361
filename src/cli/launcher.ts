// Starts the command from V8's code cache, which saves most of the time that a small capture takes. With another version
// of Node than the one that built it, the code is compiled as usual.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

const bundle = ["decode", "extract", "check", "summary"].includes(process.argv[2]) ? "quick" : "all";
const filename = join(__dirname, `${bundle}.cjs`);
const cachePath = join(__dirname, `${bundle}.${process.version}.${process.arch}.cache`);
const cachedData = existsSync(cachePath) ? readFileSync(cachePath) : undefined;
const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });

// The build runs the command a few times with this set, so that the cache holds the functions a run needs.
if (process.env.PODWIRE_BUILD_CACHE) process.on("exit", () => writeFileSync(cachePath, script.createCachedData()));
script.runInThisContext()(require, __filename, __dirname);
