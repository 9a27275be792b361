import { lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, posix, win32 } from "node:path";
import { PluginError } from "./field-kinds.js";
import { MARKER } from "./generate.js";

// One dot and no version: Wireshark 4.4 takes the name for a module's.
const FILE_NAME = "podwire.lua";

/** The plugin's place in Wireshark's personal plugin folder. */
export function installPath(
  platform: string = process.platform,
  home: string = homedir(),
  env: NodeJS.ProcessEnv = process.env,
): string {
  if (platform !== "win32") return posix.join(home, ".local", "lib", "wireshark", "plugins", FILE_NAME);
  const settings =
    env.WIRESHARK_APPDATA || win32.join(env.APPDATA || win32.join(home, "AppData", "Roaming"), "Wireshark");
  return win32.join(settings, "plugins", FILE_NAME);
}

/** Returns false if there is no file, and throws if there is one that podwire did not write. */
function holdsOwnPlugin(path: string): boolean {
  const entry = lstatSync(path, { throwIfNoEntry: false });
  if (!entry) return false;
  if (entry.isFile() && readFileSync(path, "utf8").startsWith(MARKER)) return true;
  throw new PluginError(`${path} was not written by podwire, so it is left alone; move it away first`);
}

export function install(plugin: string, path: string): void {
  holdsOwnPlugin(path);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, plugin);
}

/** Returns false if there was nothing to remove. */
export function uninstall(path: string): boolean {
  if (!holdsOwnPlugin(path)) return false;
  rmSync(path);
  return true;
}
