// Builds dist/: the library with its types, the command, and the report's viewer.
import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { writeDeclarations } from "./declarations.js";
import { licensesOf } from "./licenses.js";

const COMMAND = "dist/cli/podwire.cjs";
/** A run of each of these fills V8's code cache, so that even the first real one is quick. */
const WARM_UPS = ["decode", "extract", "check", "summary"];
const SAMPLES = ["captures/l4/mission.pcapng", "captures/netchan/two-players-relay.pcapng"];
/** Large packages that few runs need. Each gets a file of its own, which the others never read. */
const OCCASIONAL = {
  yaml: "yaml",
  pako: "pako",
  patterns: "re2js",
  valibot: "valibot",
  png: "fast-png",
  encodings: "@exodus/bytes/encoding-lite.js",
};
/** The YAML parser is CommonJS, and asks for Node's modules with require(). */
const REQUIRE_IN_ESM = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);';

const occasionalPackages: Plugin = {
  name: "occasional-packages",
  setup({ onResolve }): void {
    onResolve({ filter: /^[@a-z]/ }, ({ path }) => {
      const [file] = Object.entries(OCCASIONAL).find(([, name]) => name === path) ?? [];
      return file ? { path: `./packages/${file}.cjs`, external: true } : undefined;
    });
  },
};

async function bundle(options: BuildOptions): Promise<Metafile> {
  return (await build({ bundle: true, logLevel: "warning", outdir: "dist/cli", ...options, metafile: true })).metafile;
}

// Packages are bundled, because loading them file by file would take longer than a small capture does.
const external = Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies);
const forNode: BuildOptions = {
  platform: "node",
  target: "node20",
  external,
  loader: { ".lua": "text" },
  legalComments: "none",
};
// The launcher compiles the command as a plain script, which has no import().
const asScript: BuildOptions = {
  ...forNode,
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  supported: { "dynamic-import": false },
};

rmSync("dist", { recursive: true, force: true });
const declarations = writeDeclarations();
const [viewer, ...others] = await Promise.all([
  bundle({ entryPoints: { viewer: "viewer/main.tsx" }, target: "es2022", minify: true, loader: { ".lua": "text" } }),
  bundle({
    ...forNode,
    entryPoints: ["src/index.ts"],
    outdir: "dist",
    format: "esm",
    splitting: true,
    banner: { js: REQUIRE_IN_ESM },
  }),
  bundle({ ...asScript, entryPoints: OCCASIONAL, outdir: "dist/cli/packages", minify: true }),
  bundle({ ...asScript, entryPoints: { podwire: "src/cli/launcher.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  bundle({ ...asScript, entryPoints: ["src/cli/entries/saver.ts"], plugins: [occasionalPackages] }),
  // A module that is reached through import(), and all that it imports, is initialised late, and V8 can then no longer
  // fold its constants. So import() is only for modules that import none of the decoder.
  bundle({
    ...asScript,
    entryPoints: ["src/cli/entries/quick.ts", "src/cli/entries/all.ts"],
    plugins: [occasionalPackages],
    minifySyntax: true,
    alias: { assert: "./scripts/assert-for-yargs.ts" },
    // yargs asks for the width as it loads, which would start Node's streams and make a pipe non-blocking.
    define: { "process.stdout.columns": "undefined" },
    banner: { js: '(function (require, __filename, __dirname) { "use strict";' },
    footer: { js: "})" },
  }),
]);
chmodSync(COMMAND, 0o755);
writeFileSync("dist/cli/viewer-licenses.txt", licensesOf([viewer]));
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licensesOf([viewer, ...others]));

for (const command of WARM_UPS) spawnSync(process.execPath, [COMMAND, command, ...SAMPLES], { stdio: "ignore" });
await declarations;
