import { defineCommand } from "../command.js";
import check from "./egg/check.js";
import diff from "./egg/diff.js";
import set from "./egg/set.js";
import show from "./egg/show.js";

export default defineCommand({
  command: "egg",
  describe: "Read, compare, edit and check mission files",
  builder: (yargs) =>
    yargs
      .command([show, diff, set, check])
      .demandCommand(1, "write egg show, egg diff, egg set or egg check")
      .example("$0 egg show cavern.egg", "Read a mission"),
  handler: () => undefined,
});
