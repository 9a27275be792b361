import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { pcapngFile } from "../../support/files.js";
import { CONSOLE, query, Wire } from "../../support/l4.js";
import type { Open } from "../browser.js";
import { captureOf, report, sample } from "../captures.js";

export function navigationTests(open: Open) {
  test("a tab keeps its place: the chosen egg is the one that downloads", async () => {
    const user = await open(report(["captures/l4/dropped-segment.pcapng"]));
    await user.tab("Eggs");
    await user.sees(".chunks .lacking").toBe("✕ ✕");
    await user.click(".deliveries [role=option]", "arena");
    await user.click(".egg .link", "frame");
    await user.sees(".inspector h2").toContain("egg complete");
    await user.page.evaluate(() => history.back());
    await user.sees(".pilots").toMatch(/Puck 200\.0\.0\.113 pilot3/);
    const { name, bytes } = await user.download("Download egg");
    expect(name).toMatch(/_arena_.*\.egg$/);
    expect(bytes).toEqual(readFileSync("captures/l4/eggs/fleet.egg"));
  });

  test("takes dropped files as one capture, and the last drop counts", async () => {
    const user = await open(report(["captures/l4/pod-crash.pcapng", "--schema", "docs/examples/telemetry.yaml"]));
    await user.drop({ "notes.txt": Buffer.from("this is only some text, and quite long enough") });
    await user.sees("[role=alert]").toMatch(/notes\.txt: not a pcap/);
    await user.sees(".findings").toContain("pod-lost-after-egg");

    const frames = sample("l4/mission");
    const [a, b, c] = [frames.slice(0, 20), frames.slice(20, 30), frames.slice(30)].map(captureOf);
    await user.drop({ "ring_3.pcapng": c, "ring_1.pcapng": a, "ring_2.pcapng": b });
    await user.sees(".facts").toContain(`${frames.length} frames`);
    await user.sees(".rows").toContain("egg complete");

    const whole = readFileSync("captures/l4/unknown-messages.pcapng");
    await user.drop({
      "two.pcapng.gz": Buffer.concat([gzipSync(whole.subarray(0, 9000)), gzipSync(whole.subarray(9000))]),
    });
    await user.sees(".top").toMatch(/two\.pcapng\.gz.* 397 frames/);
    await user.sees(".findings").toContain("No problems found");
    await user.sees(".rows").toContain("Position");

    const large = gzipSync(pcapngFile(new Wire().send(CONSOLE, new Array(50_000).fill(query()), 32_000)));
    await user.drop({ "large.pcapng.gz": large }, { "small.pcapng": a });
    await user.sees("h1").toBe("small.pcapng");
    // A later, slower drop ends after the large file would have.
    const titles = await user.page.evaluateHandle(() => {
      const seen = new Set();
      new MutationObserver(() => seen.add(document.title)).observe(document.head, {
        childList: true,
        subtree: true,
        characterData: true,
      });
      return seen;
    });
    await user.drop({ "again.pcapng.gz": large });
    await user.sees("h1").toBe("again.pcapng.gz");
    expect(await titles.evaluate((seen) => [...seen].join())).not.toContain("large");
  });

  test("works by keyboard alone", async () => {
    const user = await open(report(["captures/netchan/four-players.pcapng"]));
    await user.press("/");
    expect(await user.focused()).toBe("Filter");
    await user.page.keyboard.type("thor.tick == 9\n");
    await user.sees("output").toBe("3 messages");
    await user.press("Tab", "Tab", "ArrowDown");
    await user.sees('.rows [aria-selected="true"]').toMatch(/player 2 State/);
    await user.press("Tab", "Tab", "ArrowDown", "ArrowDown");
    await user.sees(".hex .lit").toBe("00 09");
    await user.press("ArrowDown", "ArrowLeft", "ArrowDown");
    await user.sees('.tree [aria-selected="true"]').toMatch(/^creatureCount/);
    await user.press("Tab", "Home", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft");
    expect(await user.focused()).toBe("Bytes");
    await user.sees('.tree [aria-selected="true"]').toBe("tick 9");

    await user.press("/", "Shift+Tab", "ArrowDown");
    expect(await user.focused()).toBe("sending");
    await user.press("ArrowUp", "Shift+Tab", "Shift+Tab", "Shift+Tab", "ArrowRight");
    await user.sees('.top [aria-selected="true"]').toBe("Thor");
  });

  test.each([960, 480])(
    "in a window %i px wide the panes stack, and the page does not scroll sideways",
    async (width) => {
      const user = await open(report(["captures/l4/mission.pcapng", "captures/netchan/lossy.pcapng"]), width);
      const boxOf = async (selector: string) => (await user.find(selector)).boundingBox();
      const panes = {
        Session: [".timeline", ".inspector"],
        Eggs: [".egg-list", ".egg"],
        Thor: [".board", ".side"],
        Workbench: [".bench", ".schema"],
      };
      expect((await boxOf(".rows [role=option] .summary")).width).toBeGreaterThan(180);
      for (const [tab, [first, second]] of Object.entries(panes)) {
        await user.tab(tab);
        const [upper, lower] = [await boxOf(first), await boxOf(second)];
        expect(lower.y).toBeGreaterThanOrEqual(upper.y + upper.height);
        expect(await user.page.$eval("html", (html) => html.scrollWidth - html.clientWidth)).toBe(0);
      }
    },
  );
}
