import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { at } from "../reassembly/timing.js";
import { podwire, scratch, scratchFile } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { pcapFile, pcapngFile, readFrames } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, Wire } from "../support/l4.js";
import { arpFrame, ipFrame, TCP, udpFrame } from "../support/packets.js";

const onPath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
if (!executablePath)
  console.warn("no Chromium was found on the PATH or in CHROMIUM, so the report is not tested in a browser");

function report(words: string[], input?: Uint8Array) {
  const path = join(scratch(), "report.html");
  const run = podwire(["report", ...words, "-o", path], { input });
  expect(run.stderr).toContain("wrote");
  return path;
}

function embeddedIn(path: string) {
  const html = readFileSync(path, "utf8");
  return { html, capture: gunzipSync(Buffer.from(/id="podwire-capture">([^<]*)/.exec(html)?.[1] ?? "", "base64")) };
}

test("a filter for eggs keeps each whole, however many frames of others lie between its segments", () => {
  const wires = Array.from({ length: 20 }, (_, n) => new Wire({ pod: `200.0.0.${111 + n}` }));
  const opening = wires.flatMap((wire) => [...wire.open(), ...wire.poll()]);
  const sent = wires.map((wire) => wire.send(CONSOLE, eggChunks(makeEgg(3000)), 536));
  const input = pcapngFile([...opening, ...sent[0].flatMap((_, n) => sent.map((frames) => frames[n]))]);
  expect(decode(embeddedIn(report(["-", "-Y", "l4.egg"], input)).capture).files).toHaveLength(wires.length);
});

test("embeds our frames, even fragments and those before recognition, and no unrelated one", () => {
  const [pod, web] = [new Wire({ podPort: 51111 }), new Wire({ podPort: 80, pod: "10.9.8.7" })];
  const secret = Buffer.from("GET /secret HTTP/1.1, with a secret cookie");
  const opening = pod.open();
  const segment = pod.segment(CONSOLE, query()).subarray(34);
  const fragments = [0, 24].map((offset) =>
    ipFrame(TCP, segment.subarray(offset, offset ? undefined : 24), { ipId: 5, fragment: { offset, more: !offset } }),
  );
  const noise = [0, 1, 2].map((n) => ({
    bytes: arpFrame("request", "02:00:00:00:00:09", "10.9.8.7", "10.9.8.254"),
    seconds: 1_800_000_001 + n,
  }));
  const input = pcapngFile([
    ...web.open(),
    ...opening,
    web.segment(CONSOLE, secret),
    ...fragments,
    udpFrame({ payload: secret, destinationPort: 53 }),
    ...noise,
    web.segment(POD, secret),
  ]);
  const { html, capture } = embeddedIn(report(["-"], input.subarray(0, -4)));
  expect(readFrames(capture).frames).toHaveLength(5);
  expect(decode(capture).names).toEqual(["StateQuery"]);
  expect(html).not.toContain("10.9.8.7");
});

test("refuses a capture past the limit, and a time range narrows it", () => {
  const wire = new Wire();
  const queries = new Array(1000).fill(query());
  const frames = Array.from({ length: 301 }, (_, n) => ({
    bytes: wire.send(CONSOLE, queries, 32_000)[0],
    seconds: 1_800_000_000 + n,
  }));
  const [path, page] = [scratchFile("big.pcap", pcapFile(frames)), join(scratch(), "big.html")];
  expect(podwire(["report", path, "-o", page])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/300,000 messages.*--from.*-Y/),
  });
  expect(existsSync(page)).toBe(false);
  expect(podwire(["report", path, "-o", page, "--from", "10", "--to", "12"]).stderr).toContain("3,000 messages");
});

test("refuses more bytes than a page can carry", () => {
  const wire = new Wire();
  const large = l4Message({ clientID: 5, messageID: 40 }, new Uint8Array(60_000));
  const frames = Array.from({ length: 1700 }, () => wire.segment(CONSOLE, large));
  const [path, page] = [scratchFile("big.pcap", pcapFile(frames)), join(scratch(), "big.html")];
  expect(podwire(["report", path, "-o", page])).toMatchObject({ status: 2, stderr: expect.stringMatching(/100 MB/) });
  expect(existsSync(page)).toBe(false);
});

describe.skipIf(!executablePath)("in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser.close());

  async function open(path: string) {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
    const trouble: string[] = [];
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    page.on("request", (request) => /^(file|blob|data):/.test(request.url()) || trouble.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(trouble).toEqual([]);
    });
    await page.goto(pathToFileURL(path).href);
    await page.getByRole("listbox").waitFor();
    return page;
  }

  const shows = (page: Page, selector: string) => expect.poll(() => page.locator(selector).first().innerText());
  const SELECTED = '[role=option][aria-selected="true"]';

  async function drop(page: Page, name: string, bytes: Uint8Array) {
    const dataTransfer = await page.evaluateHandle(
      ([fileName, content]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(content as number[])], fileName as string));
        return transfer;
      },
      [name, [...bytes]],
    );
    await page.dispatchEvent("main", "drop", { dataTransfer });
  }

  test("filters, moves by keyboard, and lights a field and its bytes from either side", async () => {
    const page = await open(report(["captures/l4/mission.pcapng"]));
    await shows(page, ".lane").toMatch(/Puck.*waiting.*state 2/s);
    await page.getByLabel("Filter").fill("l4.aplicationState");
    await shows(page, "[role=alert]").toContain("did you mean l4.applicationState?");
    await page.getByLabel("Filter").fill("l4.sequenceNumber >= 6");
    await shows(page, "output").toBe("2 messages");
    await page.getByRole("listbox").press("ArrowDown");
    await shows(page, SELECTED).toMatch(/38.*chunk 7/s);
    await page.getByRole("button", { name: "notationFileLength" }).click();
    expect(await page.locator('.hex [aria-pressed="true"]').allInnerTexts()).toEqual(["5a", "1d", "00", "00"]);
    await page.locator('[data-offset="17"]').click();
    await shows(page, '.tree [aria-pressed="true"]').toBe("messageLength 1024");
  });

  test("a finding jumps to its frame, even inside a fold", async () => {
    const page = await open(report(["captures/netchan/flood.pcapng"]));
    const link = page.locator(".finding .link");
    await link.click();
    await shows(page, ".inspector h2").toContain(`${await link.innerText()},`);
  });

  test("downloads an egg exactly, and a broken one only as .partial", async () => {
    const page = await open(report(["captures/l4/dropped-segment.pcapng"]));
    await page.getByRole("tab", { name: "Eggs" }).click();
    const save = async () =>
      (await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download" }).click()]))[0];
    expect(await page.locator(".chunks .lacking").count()).toBe(2);
    expect((await save()).suggestedFilename()).toMatch(/\.partial$/);
    await page.getByRole("button", { name: "arena" }).click();
    await shows(page, ".pilots").toMatch(/Puck\s+200\.0\.0\.113\s+pilot3/);
    expect(readFileSync(await (await save()).path())).toEqual(readFileSync("captures/l4/eggs/fleet.egg"));
  });

  test("scrubs and plays the replay, and keeps markup in chat as text", async () => {
    const page = await open(report(["captures/netchan/four-players.pcapng"]));
    await page.getByRole("tab", { name: "Thor" }).click();
    const picture = () => page.locator("canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
    const before = await picture();
    await page.getByLabel("Replay position").press("End");
    await shows(page, ".chat-log").toContain('=1+1 <b>"hi"</b> 1');
    expect(await picture()).not.toBe(before);
    expect(await page.locator(".chat-log b").count()).toBe(0);
    await page.getByRole("button", { name: "Play" }).click();
    await expect
      .poll(async () => Number(await page.getByLabel("Replay position").inputValue()), { timeout: 10_000 })
      .toBeOneOf([2, 3, 4, 5, 6, 7, 8, 9]);
  });

  test("markup in an egg or a file name stays text", async () => {
    const wire = new Wire();
    const markup = "</script><img src=x onerror=alert(1)>";
    const page = await open(
      report([
        scratchFile(
          "a&lt;b.pcapng",
          pcapngFile([...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(200, 1, markup)))]),
        ),
      ]),
    );
    await page.getByRole("tab", { name: "Eggs" }).click();
    await shows(page, ".title").toContain(markup);
    expect([await page.locator("img").count(), await page.locator("h1").innerText()]).toEqual([0, "a&lt;b.pcapng"]);
  });

  test("takes a dropped capture with the user's schema, and explains a file that is none", async () => {
    const page = await open(report(["captures/l4/pod-crash.pcapng", "--schema", "docs/examples/telemetry.yaml"]));
    await shows(page, ".findings").toContain("pod-lost-after-egg");
    await drop(page, "notes.txt", Buffer.from("this is only some text, and quite long enough"));
    await shows(page, "[role=alert]").toMatch(/notes\.txt: not a pcap/);
    await drop(page, "second.pcapng.gz", gzipSync(readFileSync("captures/l4/unknown-messages.pcapng")));
    await shows(page, ".findings").toContain("No problems found");
    await shows(page, ".rows").toContain("Position");
  });

  test("a narrowed report shows no gap of its own making", async () => {
    const page = await open(
      report(["captures/l4/two-eggs.pcapng", "-Y", "l4.sequenceNumber == 2 || l4.applicationState || !l4.message"]),
    );
    await shows(page, "output").toBe("6 messages");
    expect(await page.locator(".rows").innerText()).not.toMatch(/gap|skipped|incomplete/);
  });

  test("a fault goes in the lane of its own address, not of one that begins alike", async () => {
    const wire = new Wire({ pod: "200.0.0.11" });
    const asking = [1, 2, 3, 4].flatMap((n) =>
      at(n, [arpFrame("request", "02:00:00:00:00:01", "200.0.0.1", "200.0.0.113")]),
    );
    const page = await open(report(["-"], pcapngFile([...at(0, [...wire.open(), ...wire.poll()]), ...asking])));
    await shows(page, ".findings").toContain("arp-unanswered");
    expect(await page.locator(".lanes").innerHTML()).not.toContain("arp-unanswered");
  });

  test("draws only the rows in view", async () => {
    const wire = new Wire();
    const page = await open(report(["-"], pcapngFile(wire.send(CONSOLE, new Array(20_000).fill(query()), 32_000))));
    await page.getByLabel("Fold repeats").uncheck();
    await page.getByRole("listbox").press("End");
    await expect.poll(() => page.locator(SELECTED).getAttribute("id")).toBe("row-20000");
    expect(await page.getByRole("option").count()).toBeLessThan(100);
  });
});
