import compare from "../commands/compare.js";
import standInConsole from "../commands/console.js";
import cut from "../commands/cut.js";
import discover from "../commands/discover.js";
import egg from "../commands/egg.js";
import join from "../commands/join.js";
import lua from "../commands/lua.js";
import pod from "../commands/pod.js";
import proxy from "../commands/proxy.js";
import { QUICK_COMMANDS } from "../commands/quick.js";
import relay from "../commands/relay.js";
import replay from "../commands/replay.js";
import report from "../commands/report.js";
import schema from "../commands/schema.js";
import send from "../commands/send.js";
import { run } from "../run.js";

run([
  ...QUICK_COMMANDS,
  cut,
  egg,
  lua,
  discover,
  compare,
  report,
  schema,
  send,
  replay,
  proxy,
  standInConsole,
  pod,
  relay,
  join,
]);
