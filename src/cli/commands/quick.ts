import type { Command } from "../command.js";
import decode from "./decode.js";
import extract from "./extract.js";

/** The launcher lists these too. */
export const QUICK_COMMANDS: readonly Command[] = [decode, extract];
