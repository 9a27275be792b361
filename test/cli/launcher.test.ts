import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { loadCodeCache, saveCodeCache } from "../../src/cli/code-cache.js";
import { BIN, scratch } from "../support/cli.js";

test("a cache is used only if every byte of it, and of its source, is as it was", () => {
  const [path, source] = [join(scratch(), "cache"), Buffer.from("let a = 1;\n")];
  const cache = Buffer.from("compiled");
  saveCodeCache(path, source, cache);
  expect([loadCodeCache(path, source), loadCodeCache(path, Buffer.from("let a = 2;\n"))]).toEqual([cache, undefined]);
  const file = readFileSync(path);
  for (let at = 0; at < file.length; at++) {
    for (const damaged of [file.subarray(0, at), file.map((byte, n) => (n === at ? byte ^ 1 : byte))]) {
      writeFileSync(path, damaged);
      expect(loadCodeCache(path, source)).toBeUndefined();
    }
  }
});

test("the first run writes the cache, and an edit of the same length takes effect", () => {
  const folder = scratch();
  for (const name of ["podwire.cjs", "quick.cjs"]) cpSync(join(dirname(BIN), name), join(folder, name));
  const check = () =>
    spawnSync(process.execPath, [join(folder, "podwire.cjs"), "check", "captures/l4/mission.pcapng"], {
      encoding: "utf8",
    }).stdout;
  expect(check()).toContain("No problems found");
  expect(readdirSync(folder).filter((name) => name.endsWith(".cache"))).toHaveLength(1);
  const bundle = join(folder, "quick.cjs");
  writeFileSync(bundle, readFileSync(bundle, "latin1").replaceAll("No problems found", "No troubles found"), "latin1");
  expect(check()).toContain("No troubles found");
});
