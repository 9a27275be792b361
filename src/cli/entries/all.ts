import egg from "../commands/egg.js";
import lua from "../commands/lua.js";
import { QUICK_COMMANDS } from "../commands/quick.js";
import { run } from "../run.js";

run([...QUICK_COMMANDS, egg, lua]);
