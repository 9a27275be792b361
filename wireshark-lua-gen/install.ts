import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, posix, win32 } from "node:path";
import { PluginError } from "./errors.js";
import { originOf } from "./seal.js";

// One dot and no version: Wireshark 4.4 takes the name for a module's.
const FILE_NAME = "podwire.lua";

/** The plugin's place in Wireshark's personal plugin folder. Only on Windows is that among its settings. */
export function installPath(
  platform: string = process.platform,
  home: string = homedir(),
  env: NodeJS.ProcessEnv = process.env,
): string {
  if (platform !== "win32") return posix.join(home, ".local", "lib", "wireshark", "plugins", FILE_NAME);
  const settings =
    env.WIRESHARK_CONFIG_DIR ||
    env.WIRESHARK_APPDATA ||
    win32.join(env.APPDATA || win32.join(home, "AppData", "Roaming"), "Wireshark");
  return win32.join(settings, "plugins", FILE_NAME);
}

/** Wireshark loads only names that end in `.lua`. */
function unusedBackupPath(path: string): string {
  for (let n = 1; ; n++) {
    const backup = `${path}.old${n === 1 ? "" : n}`;
    if (!existsSync(backup)) return backup;
  }
}

/** Refuses to touch a file that holds a user's work, and moves one that may out of the way. Returns where to. */
function protect(path: string): string | undefined {
  const entry = lstatSync(path, { throwIfNoEntry: false });
  if (!entry) return undefined;
  const origin = entry.isFile() ? originOf(readFileSync(path, "utf8")) : "other";
  if (origin === "podwire") return undefined;
  if (origin !== "unsealed") {
    const reason = origin === "edited" ? "was edited after podwire wrote it" : "was not written by podwire";
    throw new PluginError(`${path} ${reason}, so it is left alone; move it out of that folder first`);
  }
  const backup = unusedBackupPath(path);
  renameSync(path, backup);
  return backup;
}

/** Returns where the earlier plugin is kept, if it may have been edited. */
export function install(plugin: string, path: string): string | undefined {
  const backup = protect(path);
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, plugin);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  return backup;
}

/** Returns where the plugin is kept, if it may have been edited. */
export function uninstall(path: string): string | undefined {
  const backup = protect(path);
  rmSync(path, { force: true });
  return backup;
}
