import { RE2JS } from "re2js";
import { expect, test } from "vitest";
import { FilterError } from "../../src/analysis/filter/errors.js";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { FrameLog } from "../../src/engine/frame-log.js";
import { caseCount } from "../support/cases.js";
import { decode } from "../support/decode.js";
import { type Random, seeded } from "./mutate.js";

const CASES = 3 * caseCount(2000);
const words = (text: string) => text.trim().split(/\s+/);
const FIELDS = words(`frame frame.time frame.number ip.addr ipv6.src tcp.port ipx.node l4 l4.clientID l4.message
  l4.notationData l4.messageFlags.reliable l4.egg.data thor.text thor.players thor.players.hp netchan.ack l4.nope
  frame.time_delta eth.addr tcp.stream frame[0:2] l4[-1] ip.src[1-2] thor.text[1:] len(thor.text) len(l4) count(ip.addr)
  l4.clientID&3 l4[0]&1 upper(l4.message)`);
const RELATIONS = words("== != === !== < >= eq contains matches ~ & in");
const VALUES = words(String.raw`0 1 -1 0x 0xffffffffffffffffff 089 1e999 -1e999 .5 - true 01:ff 1.2.3.4 1.2.3.4/0
  1.2.3.4/33 ::1 ::/0 c0:a8:4d:02:92:c2 "" "(" "\x" "\377" "\u00e9" "\UFFFFFFFF" "é" r"\d" "2027-01-02" "9999-99-99" 16:30 24:00:00 1.000001
  l4.clientID l4.message ip.src frame.time l4[0:2] (tcp.port)
  Console constructor __proto__ {} {1} {1..} {0..5,7} {"a".."z"}`);
const JOINTS = words("&& || ^^ and or");
const NOISE = [...words(String.raw`! not ( ) { } , .. " \ ' = | [ ] é 😀 r" 0`), "\n", "\0", "\ud800", " "];

function filterFrom(random: Random): string {
  const pick = (list: string[]) => list[random(list.length)];
  const tests = Array.from({ length: 1 + random(2) }, () => `${pick(FIELDS)} ${pick(RELATIONS)} ${pick(VALUES)}`);
  let text = tests.join(` ${pick(JOINTS)} `);
  for (let left = random(2) * random(4); left > 0; left--) {
    const at = random(text.length + 1);
    text = text.slice(0, at) + pick(NOISE) + text.slice(at + random(3));
  }
  return text;
}

test("a filter either runs or is refused with a FilterError", { timeout: 60_000 + CASES }, () => {
  const catalogue = new FieldCatalogue(builtInProtocols(), {
    start: () => null,
    frameLog: new FrameLog(),
    patterns: RE2JS,
  });
  const events = ["l4/mission", "netchan/two-players-client"].flatMap((name) =>
    decode(`captures/${name}.pcapng`).events.slice(0, 40),
  );
  let accepted = 0;
  for (let seed = 0; seed < CASES; seed++) {
    const text = filterFrom(seeded(Math.imul(seed, 0x85ebca6b)));
    let filter: ReturnType<typeof compileFilter>;
    try {
      filter = compileFilter(text, catalogue);
    } catch (error) {
      if (error instanceof FilterError && (error.position ?? 0) <= text.length) continue;
      throw new Error(`seed ${seed}: ${text}`, { cause: error });
    }
    expect(() => events.filter(filter), text).not.toThrow();
    accepted++;
  }
  expect(accepted).toBeGreaterThan(CASES / 50);
});
