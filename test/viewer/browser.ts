import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type KeyInput, launch, type Page } from "puppeteer-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, vi } from "vitest";
import { findProgram } from "../support/programs.js";

const PATIENCE = { timeout: 20_000, interval: 20 };

const PROGRAMS = {
  Chromium: () => process.env.CHROMIUM ?? findProgram("chromium", "chromium-browser", "google-chrome"),
  Firefox: () => process.env.FIREFOX ?? findProgram("firefox-esr", "firefox"),
};
export type BrowserName = keyof typeof PROGRAMS;

/** Neither browser is to call home. */
const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];
const FIREFOX_PREFERENCES = {
  "app.normandy.enabled": false,
  "app.update.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "toolkit.telemetry.enabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "browser.download.folderList": 2,
  "browser.download.alwaysOpenPanel": false,
};

export function startBrowser(name: BrowserName, downloads: string) {
  const executablePath = PROGRAMS[name]();
  return name === "Firefox"
    ? launch({
        browser: "firefox",
        executablePath,
        extraPrefsFirefox: { ...FIREFOX_PREFERENCES, "browser.download.dir": downloads },
      })
    : launch({ executablePath, args: CHROMIUM_FLAGS, downloadBehavior: { policy: "allow", downloadPath: downloads } });
}

/** Works a report as a user does. Selectors are CSS, and see only what is on show. */
export class User {
  constructor(
    readonly page: Page,
    private readonly downloads: string,
  ) {}

  texts(selector: string) {
    return this.page.$$eval(selector, (all) =>
      // biome-ignore lint/performance/useDomNodeTextContent: it is the text as laid out that a user reads
      all.filter((each) => each.checkVisibility()).map((each) => each.innerText),
    );
  }

  /** Waits for the text of all that match, with a space between any two words. */
  sees(selector: string) {
    return expect.poll(async () => (await this.texts(selector)).join(" ").replace(/\s+/g, " "), PATIENCE);
  }

  find(selector: string, text = "") {
    return vi.waitFor(async () => {
      const found = await this.page.evaluateHandle(
        (css, words) =>
          [...document.querySelectorAll(css)].find(
            (each) => each.checkVisibility() && each.textContent.includes(words),
          ),
        selector,
        text,
      );
      return found.asElement() ?? expect.fail(`there is no ${selector} with "${text}"`);
    }, PATIENCE);
  }

  async attribute(selector: string, name: string) {
    return (await this.find(selector)).evaluate((element, key) => element.getAttribute(key), name);
  }

  async click(selector: string, text = "") {
    await (await this.find(selector, text)).click();
  }

  tab(name: string) {
    return this.click("[role=tab]", name);
  }

  /** Keys such as "Enter" and "Shift+ArrowRight". */
  async press(...keys: string[]) {
    const { keyboard } = this.page;
    for (const [first, second] of keys.map((key) => key.split("+") as KeyInput[])) {
      await keyboard.down(first);
      if (second) await keyboard.press(second);
      await keyboard.up(first);
    }
  }

  async fill(label: string, text: string) {
    await (await this.find(`[aria-label="${label}"]`)).evaluate((input, value) => {
      input.focus();
      input.value = value;
      input.dispatchEvent(new Event("input"));
    }, text);
  }

  options(label: string) {
    return this.page.$eval(`select[aria-label="${label}"]`, ({ options }) =>
      [...options].map(({ text }) => text).join(),
    );
  }

  async select(label: string, text: string) {
    const list = await this.find(`select[aria-label="${label}"]`, text);
    await list.select(
      await list.evaluate(
        ({ options }, words) => [...options].find((option) => option.text.includes(words)).value,
        text,
      ),
    );
  }

  /** The label of what has the focus, or else its text. */
  focused() {
    return this.page.evaluate(
      () => document.activeElement.getAttribute("aria-label") ?? document.activeElement.textContent.slice(0, 80),
    );
  }

  /** Each set of files is dropped straight after the one before. */
  async drop(...sets: Record<string, Uint8Array>[]) {
    const encoded = sets.map((files) =>
      Object.entries(files).map(([name, bytes]) => [name, Buffer.from(bytes).toString("base64")]),
    );
    await this.page.evaluate((drops) => {
      for (const files of drops) {
        const dataTransfer = new DataTransfer();
        for (const [name, base64] of files)
          dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
      }
    }, encoded);
  }

  async download(button: string) {
    await this.click("button", button);
    return vi.waitFor(() => {
      const names = readdirSync(this.downloads);
      expect(names).toEqual([expect.not.stringMatching(/^\.|\.(crdownload|part)$/)]);
      const bytes = readFileSync(join(this.downloads, names[0]));
      expect(bytes.length).toBeGreaterThan(0);
      rmSync(join(this.downloads, names[0]));
      return { name: names[0], bytes };
    }, PATIENCE);
  }

  async reload() {
    await this.page.reload();
    await this.find("main");
  }
}

export type Open = (path: string, width?: number) => Promise<User>;

/** Declares tests in one run of a browser. A test fails if its page throws, logs an error or asks the network. */
export function inBrowser(name: BrowserName, declare: (open: Open) => void) {
  describe.skipIf(!PROGRAMS[name]())(`in ${name}`, () => {
    let browser: Browser;
    let page: Page;
    let downloads: string;
    const trouble: string[] = [];
    beforeAll(async () => {
      downloads = mkdtempSync(join(tmpdir(), "podwire-downloads-"));
      browser = await startBrowser(name, downloads);
      page = await browser.newPage();
      page.on("pageerror", (error) => trouble.push(String(error)));
      page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
      page.on("request", (request) => /^(file|blob|data):/.test(request.url()) || trouble.push(request.url()));
    });
    afterAll(async () => {
      await browser?.close();
      rmSync(downloads, { recursive: true, force: true });
    });
    declare(async (path, width = 1366) => {
      onTestFinished(async () => {
        await page.evaluate(() => localStorage.clear());
        expect(trouble.splice(0)).toEqual([]);
      });
      await page.setViewport({ width, height: 768 });
      await page.goto(pathToFileURL(path).href);
      const user = new User(page, downloads);
      await user.find("main");
      return user;
    });
  });
}
