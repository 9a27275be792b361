// The commands whose speed matters, in a bundle without the code of the others.
import { QUICK_COMMANDS } from "../commands/quick.js";
import { run } from "../run.js";

run(QUICK_COMMANDS);
