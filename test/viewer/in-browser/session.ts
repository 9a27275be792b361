import { expect, test } from "vitest";
import { pcapngFile } from "../../support/files.js";
import { CONSOLE, l4Message, query, Wire } from "../../support/l4.js";
import { arpFrame } from "../../support/packets.js";
import type { Open } from "../browser.js";
import { at, report, reportOf } from "../captures.js";

const SELECTED = '.rows [aria-selected="true"]';

export function sessionTests(open: Open) {
  test("filters, and lights a field and its bytes from either side", async () => {
    const user = await open(report(["captures/l4/mission.pcapng"]));
    await user.sees(".lane-list").toMatch(/Puck waiting.*state 2/);
    await user.fill("Filter", "l4.aplicationState");
    await user.sees("[role=alert]").toContain("did you mean l4.applicationState?");
    await user.fill("Filter", "l4.sequenceNumber >= 6 && frame.len > 100");
    await user.sees("output").toBe("2 messages");
    await user.click(".rows [role=option]", "chunk 7");
    await user.click("[role=treeitem] .quiet", "notationFileLength");
    await user.sees(".hex .lit").toBe("5a 1d 00 00");
    await user.click('[data-offset="17"]');
    await user.sees('.tree [aria-selected="true"]').toBe("messageLength 1024");
  });

  test("a finding gives its time and leads to its frame; a frame without a row is named", async () => {
    const flood = await open(report(["captures/netchan/flood.pcapng"]));
    await flood.sees(".finding .when").toMatch(/^\d+\.\d{3} s/);
    const [link] = await flood.texts(".finding .link");
    await flood.click(".finding .link");
    await flood.sees(".inspector h2").toContain(`${link},`);

    const wire = new Wire({ pod: "200.0.0.11" });
    const asking = [1, 2, 3, 4].flatMap((n) =>
      at(n, [arpFrame("request", "02:00:00:00:00:01", "200.0.0.1", "200.0.0.113")]),
    );
    const user = await open(reportOf([...at(0, [...wire.open(), ...wire.poll()]), ...asking]));
    await user.click(".finding .link");
    await user.sees(".timeline [role=status]").toMatch(/^Frame 6 has no row/);
    expect(await user.texts(SELECTED)).toEqual([]);
  });

  test("a narrowed report marks a finding as outside it, and refuses what it cannot know", async () => {
    const user = await open(report(["captures/l4/pod-crash.pcapng", "--to", "3"]));
    await user.sees(".finding .when").toBe("4.775 s, outside this report");
    expect(await user.texts(".mark")).toEqual([]);
    await user.click(".finding .link");
    await user.sees(".timeline [role=status]").toContain("Frame 37 has no row: this report shows only");
    await user.fill("Filter", "frame.time_delta > 1");
    await user.sees("[role=alert]").toContain("needs a whole capture");
  });

  test("a narrowed report shows no gap of its own making", async () => {
    const filter = "l4.sequenceNumber == 2 || l4.applicationState || !l4.message";
    const user = await open(report(["captures/l4/two-eggs.pcapng", "-Y", filter]));
    await user.sees("output").toBe("6 messages");
    await user.sees(".rows").not.toMatch(/gap|skipped|incomplete/);
  });

  test("a lane shows only its pod, a short state stays visible, and clearing a filter keeps the selection", async () => {
    const [puck, icarus] = [new Wire(), new Wire({ pod: "200.0.0.117" })];
    const polls = Array.from({ length: 500 }, (_, n) =>
      at(2 * n, [...puck.poll(), ...icarus.poll()]).concat(
        n === 250 ? [...at(500.1, puck.poll(7)), ...at(500.2, puck.poll())] : [],
      ),
    );
    const user = await open(reportOf(polls.flat()));
    await user.click(".span", "state 7");
    await user.sees(SELECTED).toMatch(/^500\.100 .*state=7/);
    await user.sees(".chip").toContain("Only Puck");
    await user.click(".lane-name", "Icarus");
    await user.sees("output").toBe("1,000 messages");
    await user.sees(".rows").not.toContain("Puck");
    await user.click(".chip");
    await user.fill("Filter", "frame.number >= 700");
    await user.sees("output").toBe("1,305 messages");
    await user.click(".rows [role=option]", "701");
    await user.fill("Filter", "");
    await user.sees("output").toBe("2,004 messages");
    await user.sees(SELECTED).toMatch(/^350\.000 701 console → Puck StateQuery host=1/);
  });

  test("draws only the rows in view, and cuts off no frame number, address or byte", async () => {
    const wire = new Wire({ console: "192.168.100.101", pod: "192.168.100.213" });
    const long = l4Message({ clientID: 5, messageID: 40 }, new Uint8Array(5000).fill(0xab, -1));
    const user = await open(
      report(["-"], pcapngFile(wire.send(CONSOLE, [...new Array(20_000).fill(query()), long], 32_000))),
    );
    await user.click("label", "Fold repeats");
    await user.click(".rows [role=option]");
    await user.press("End");
    await user.sees(SELECTED).toContain("192.168.100.101:40000 → 192.168.100.213:1501 Unknown");
    expect((await user.texts(".rows [role=option]")).length).toBeLessThan(100);
    const cut = await user.page.$$eval(
      ".row > :nth-child(-n + 3)",
      (cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length,
    );
    expect(cut).toBe(0);
    await user.click(".hex [role=option]");
    await user.press("End");
    await user.sees('[data-offset="5027"]').toBe("ab");
  });
}
