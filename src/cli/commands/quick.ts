import type { Command } from "../command.js";
import check from "./check.js";
import decode from "./decode.js";
import extract from "./extract.js";
import summary from "./summary.js";

/** The launcher lists these too. */
export const QUICK_COMMANDS: readonly Command[] = [decode, extract, check, summary];
