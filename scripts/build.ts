// Builds dist/: the library with its types, and the command.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { licensesOf } from "./licenses.js";

const COMMAND = "dist/cli/podwire.cjs";
/** The YAML parser is CommonJS, and asks for Node's modules with require(). */
const REQUIRE_IN_ESM = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);';
const SAMPLE = "captures/l4/mission.pcapng";
/** Packages under `dependencies` are loaded only when needed. Those that every run needs are bundled, which is faster. */
const external = Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies);
const forNode = {
  bundle: true,
  platform: "node",
  target: "node20",
  external,
  metafile: true,
  loader: { ".lua": "text" },
  logLevel: "warning",
} satisfies BuildOptions;

// A module that is reached through import(), and all that it imports, is initialised late. V8 can then no longer fold
// its constants, which slows decoding by a quarter. So import() is only for modules that import none of the decoder.
rmSync("dist", { recursive: true, force: true });
const bundles = await Promise.all([
  build({
    bundle: true,
    minify: true,
    metafile: true,
    target: "es2022",
    entryPoints: { viewer: "viewer/main.tsx" },
    outdir: "dist/cli",
    logLevel: "warning",
  }),
  build({
    ...forNode,
    format: "esm",
    splitting: true,
    mainFields: ["module", "main"],
    banner: { js: REQUIRE_IN_ESM },
    entryPoints: ["src/index.ts"],
    outdir: "dist",
  }),
  build({
    ...forNode,
    format: "cjs",
    entryPoints: ["src/cli/launcher.ts"],
    outfile: COMMAND,
    banner: { js: "#!/usr/bin/env node" },
  }),
  build({
    ...forNode,
    format: "cjs",
    entryPoints: ["src/cli/entries/quick.ts", "src/cli/entries/all.ts"],
    outdir: "dist/cli",
    outExtension: { ".js": ".cjs" },
    // The launcher compiles this as a plain script, which has no import().
    supported: { "dynamic-import": false },
    legalComments: "none",
    banner: { js: '(function (require, __filename, __dirname) { "use strict";' },
    footer: { js: "})" },
  }),
]);
chmodSync(COMMAND, 0o755);
writeFileSync("dist/cli/viewer-licenses.txt", licensesOf([bundles[0].metafile]));
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licensesOf(bundles.map((bundle) => bundle.metafile)));

for (const words of [
  ["decode", SAMPLE],
  ["decode", SAMPLE, "--format", "json"],
  ["extract", SAMPLE],
  ["check", SAMPLE],
  ["summary", SAMPLE],
  ["decode", SAMPLE, "-Y", "l4.clientID == 4"],
  ["--help"],
  ["--help"],
]) {
  execFileSync(process.execPath, [COMMAND, ...words], { env: { ...process.env, PODWIRE_BUILD_CACHE: "1" } });
}

const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
execFileSync(process.execPath, [tsc, "--project", "tsconfig.types.json"], { stdio: "inherit" });
