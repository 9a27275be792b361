// Starts the command from V8's code cache, which saves a third of the time that a small capture takes. The cache lies
// beside the bundle, and is written by the first run of each command. Without it, the code is compiled as usual.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { loadCodeCache, saveCodeCache } from "./code-cache.js";

const [command = "", ...words] = process.argv.slice(2);
const bundle = ["decode", "extract", "check", "summary"].includes(command) ? "quick" : "all";
const filename = join(__dirname, `${bundle}.cjs`);
// V8 compiles a function when it is first called, so each command has a cache of just the functions that it needs.
const isCached = /^[a-z]+$/.test(command) && !words.includes("--help");
const cachePath = join(__dirname, `${command}.${process.version}.${process.arch}.cache`);
const source = readFileSync(filename);
const cachedData = isCached ? loadCodeCache(cachePath, source) : undefined;
const script = new Script(source.toString("latin1"), { filename, cachedData });
if (isCached && (!cachedData || script.cachedDataRejected)) {
  process.once("exit", (status) => {
    if (status < 2) saveCodeCache(cachePath, source, script.createCachedData());
  });
}
script.runInThisContext()(require, __filename, __dirname);
