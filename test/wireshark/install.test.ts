import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { install, installPath, uninstall } from "../../wireshark-lua-gen/install.js";
import { sealed } from "../../wireshark-lua-gen/seal.js";
import { podwire, scratch } from "../support/cli.js";

const [earlier, later] = [sealed("local a = 1\nreturn\n"), sealed("local b = 2\n")];

function installed(content: string) {
  const path = join(scratch(), "podwire.lua");
  writeFileSync(path, content);
  return path;
}

test("the plugin folder is Wireshark's on each system", () => {
  const onWindows = (env) => installPath("win32", "C:\\Users\\a", { APPDATA: "C:\\Roam", ...env });
  expect(onWindows({})).toBe("C:\\Roam\\Wireshark\\plugins\\podwire.lua");
  expect(onWindows({ WIRESHARK_APPDATA: "D:\\a" })).toBe("D:\\a\\plugins\\podwire.lua");
  expect(onWindows({ WIRESHARK_APPDATA: "D:\\a", WIRESHARK_CONFIG_DIR: "E:\\c" })).toBe("E:\\c\\plugins\\podwire.lua");
  expect(installPath("darwin", "/Users/a", { WIRESHARK_CONFIG_DIR: "/c" })).toBe(
    "/Users/a/.local/lib/wireshark/plugins/podwire.lua",
  );
});

test.each([earlier, `\uFEFF${earlier.replaceAll("\n", "\r\n")}`])("podwire's own plugin is replaced", (content) => {
  const path = installed(content);
  install(later, path);
  expect([readdirSync(dirname(path)), readFileSync(path, "utf8")]).toEqual([["podwire.lua"], later]);
});

test.each([
  ["-- mine", "was not written by podwire"],
  [earlier.replace("a = 1", "a = 2"), "was edited"],
])("a file with a user's work is left alone", (content, reason) => {
  const path = installed(content);
  expect(() => install(later, path)).toThrow(reason);
  expect(() => uninstall(path)).toThrow(reason);
  expect(readFileSync(path, "utf8")).toBe(content);
});

test("a plugin without a fingerprint is kept under a name that Wireshark does not load", () => {
  const content = "-- Wireshark plugin written by podwire. To change it, change the schemas\n";
  const path = installed(content);
  writeFileSync(`${path}.old`, "an earlier one");
  expect(install(later, path)).toBe(`${path}.old2`);
  expect([path, `${path}.old`, `${path}.old2`].map((each) => readFileSync(each, "utf8"))).toEqual([
    later,
    "an earlier one",
    content,
  ]);
});

test("the command installs and removes the plugin", () => {
  const home = scratch();
  const env = { HOME: home, WIRESHARK_CONFIG_DIR: home };
  const path = installPath(process.platform, home, env);
  const { stdout } = podwire(["lua", "--install"], { env });
  expect(stdout).toContain(path);
  expect(stdout.includes("ignore plugins when run as root")).toBe(process.getuid?.() === 0);
  expect(readFileSync(path, "utf8")).toBe(readFileSync("wireshark/podwire.lua", "utf8"));
  podwire(["lua", "--uninstall"], { env });
  expect(readdirSync(dirname(path))).toEqual([]);
});
