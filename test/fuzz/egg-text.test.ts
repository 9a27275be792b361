import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Ini } from "../../src/analysis/ini.js";
import { changesText, missionLines, problemsText, wholeEggLines } from "../../src/cli/commands/egg/text.js";
import { checkEgg } from "../../src/dissectors/l4/egg/check.js";
import { diffEggs } from "../../src/dissectors/l4/egg/diff.js";
import { foreignEncodingOf, iniOf } from "../../src/dissectors/l4/mac-text.js";
import { BASE_ROSTER, RosterError, readPods, rosterOf } from "../../src/dissectors/l4/roster.js";
import { noPaint } from "../../src/output/paint.js";
import { caseCount } from "../support/cases.js";
import { concat } from "../support/packets.js";
import { seeded } from "./mutate.js";

const CASES = caseCount(500);
const ROSTER = "[NetworkEndpoint::Cockpit::Puck]\r\naddress=200.0.0.113\r\ndefaultPort=1501\r\nhostType=0\r\n";
const TEXTS = [Buffer.from(ROSTER + ROSTER.replace("Puck", "Oberon").replace("113", "114"))];
for (const name of readdirSync("captures/l4/eggs"))
  TEXTS.push(readFileSync(`captures/l4/eggs/${name}`).subarray(0, 900));
const SPLINTERS = [
  "[",
  "]",
  "=",
  "\0",
  "\r",
  "\n",
  "\x1b[2J",
  "\xff\xfe",
  "\xef\xbb\xbf",
  "::",
  ";",
  "\n[pilots]\npilot=",
]
  .concat("\n[__proto__]\n", "\nconstructor=", "\n[mission]\nlength=", "999999999999999999999")
  .map((text) => Buffer.from(text, "latin1"));

function mutantOf(original, random) {
  let bytes = original;
  for (let left = 1 + random(8); left > 0; left--) {
    const [at, from] = [random(8) ? random(bytes.length) : 0, random(bytes.length)];
    const inserted = [SPLINTERS[random(SPLINTERS.length)], [random(256)], bytes.subarray(from, from + random(200))];
    bytes = concat(bytes.subarray(0, at), inserted[random(3)], bytes.subarray(at + random(30)));
  }
  return bytes;
}

function rosterIn(ini) {
  try {
    return rosterOf(readPods(ini));
  } catch (error) {
    if (error instanceof RosterError) return BASE_ROSTER;
    throw error;
  }
}

test("damaged egg text is shown and compared, with no control character", { timeout: 60_000 + 10 * CASES }, () => {
  for (let seed = 0; seed < CASES; seed++) {
    const original = TEXTS[seed % TEXTS.length];
    const bytes = mutantOf(original, seeded(Math.imul(seed, 0x85ebca6b)));
    const ini = iniOf(bytes, foreignEncodingOf(bytes));
    const shown = [
      ...missionLines(ini, rosterIn(ini), noPaint),
      ...wholeEggLines(ini, noPaint),
      problemsText(checkEgg(bytes), noPaint),
      changesText(diffEggs(new Ini(original, "macroman"), ini), noPaint),
    ];
    expect(shown.join(""), `seed ${seed}`).not.toMatch(/[^\P{Cc}\n]/u);
    expect(diffEggs(ini, ini), `seed ${seed}`).toEqual([]);
    expect(Object.keys(new Ini(bytes, "macroman").find("mission", ["map"])).length).toBeLessThan(2);
  }
});
