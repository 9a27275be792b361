import type { Command } from "../command.js";
import check from "./check.js";
import decode from "./decode.js";
import extract from "./extract.js";
import summary from "./summary.js";

/**
 * The commands of the small bundle. launcher.ts repeats their names, because it must choose a bundle before loading
 * any.
 */
export const QUICK_COMMANDS: readonly Command[] = [decode, extract, check, summary];
