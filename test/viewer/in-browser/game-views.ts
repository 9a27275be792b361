import { expect, test } from "vitest";
import { scratchFile } from "../../support/cli.js";
import { pcapngFile } from "../../support/files.js";
import { CONSOLE, eggChunks, makeEgg, POD, Wire } from "../../support/l4.js";
import type { Open } from "../browser.js";
import { at, isFromHostOf, report, reportOf, sample, shifted, snapped } from "../captures.js";

export function gameViewTests(open: Open) {
  test("leaves out an egg's line that a snap length has cut", async () => {
    const user = await open(reportOf(snapped(sample("l4/mission"), 204)));
    await user.tab("Eggs");
    await user.sees(".egg dl").toMatch(/temperature 27$/);
    await user.sees(".egg pre").toMatch(/temperature=27 \[ bytes \d+-\d+ are not known/);
    expect((await user.download("Download .partial")).name).toMatch(/\.partial$/);
  });

  test("does not call an egg whole if a resend differs, even in a report without that resend", async () => {
    const wire = new Wire();
    const opening = wire.open();
    const [chunk] = eggChunks(makeEgg(900));
    const [other] = eggChunks(makeEgg(900, 2));
    const sequence = wire.sequences[CONSOLE];
    const frames = [
      ...at(0, [...opening, wire.segment(CONSOLE, chunk)]),
      ...at(0.3, [wire.segment(CONSOLE, other, undefined, sequence), wire.segment(POD)]),
    ];
    const user = await open(reportOf(frames));
    await user.tab("Eggs");
    await user.sees(".egg").toMatch(/Download \.partial.*Incomplete/);
    const narrowed = await open(reportOf(frames, "--to", "0.1"));
    await narrowed.sees(".rows").toContain("ReceiveEggFile");
    await narrowed.sees(".rows").not.toContain("egg complete");
  });

  test("searches a long list of eggs, which name their pod and time", async () => {
    const wire = new Wire({ pod: "200.0.0.117" });
    const eggs = Array.from({ length: 1200 }, (_, n) =>
      at(n, [...wire.send(CONSOLE, eggChunks(makeEgg(100, n, `map${n}x`))), wire.segment(POD)]),
    );
    const user = await open(reportOf(eggs.flat()));
    await user.tab("Eggs");
    await user.press("/");
    await user.page.keyboard.type("icarus MAP1150x");
    await user.sees(".egg-list h2").toBe("Deliveries 1 of 1200");
    await user.sees(".recipient").toMatch(/^To Icarus \(200\.0\.0\.117\) at 1150\.000 s/);
  });

  test("markup in an egg or a file name stays text", async () => {
    const wire = new Wire();
    const markup = "</script><img src=x onerror=alert(1)>";
    const capture = pcapngFile([...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(200, 1, markup)))]);
    const user = await open(report([scratchFile("a&lt;b.pcapng", capture)]));
    await user.tab("Eggs");
    await user.sees(".title").toContain(markup);
    expect([await user.page.$("img"), await user.texts("h1")]).toEqual([null, ["a&lt;b.pcapng"]]);
  });

  test("scrubs and plays a replay on the map of before the report's range, with chat as timed text", async () => {
    const user = await open(report(["captures/netchan/four-players.pcapng", "--from", "3"]));
    await user.tab("Thor");
    await user.sees(".board .legend").toContain("Download map");
    const picture = () => user.page.$eval(".stage canvas", (canvas) => canvas.toDataURL());
    const before = await picture();
    await user.click('[aria-label="Replay position"]');
    await user.press("End");
    await user.sees(".chat-log").toMatch(/\d\.\d s 1 =1\+1 <b>"hi"<\/b> 1/);
    expect(await picture()).not.toBe(before);
    await user.click("button", "Play");
    await user.sees(".board .toolbar").toMatch(/^Pause tick \d+, 3\.[3-9] s/);
  });

  test("plots an outage, and plays the second match on its own map", async () => {
    const isFromHost = isFromHostOf("netchan/lossy");
    const first = sample("netchan/lossy").filter((frame) => !isFromHost(frame) || frame.at < 4 || frame.at > 9);
    const user = await open(reportOf([...first, ...shifted(sample("netchan/two-players-relay"), first.at(-1).at + 5)]));
    await user.tab("Thor");
    await user.sees(".rate h2").toMatch(/^Ticks seen a second 0 to [67].* Resends a second 0 to \d+$/);
    const firstMap = await user.download("Download map");
    await user.select("Match", "Match 2");
    await user.sees(".rate h2").toMatch(/Resends a second none$/);
    expect((await user.download("Download map")).bytes).not.toEqual(firstMap.bytes);
  });

  test("a replay without States says why it cannot play", async () => {
    const user = await open(report(["captures/netchan/lossy.pcapng", "-Y", "thor.text"]));
    await user.tab("Thor");
    await user.sees(".board .toolbar").toBe("Play A replay needs two States.");
    expect(
      await user.page.$eval(".board button:disabled", (button) => Number(getComputedStyle(button).opacity)),
    ).toBeLessThan(0.6);
  });
}
