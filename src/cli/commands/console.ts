import { EggTurns } from "../../dissectors/l4/egg-turns.js";
import { L4Messages } from "../../dissectors/l4/messages.js";
import { named } from "../../live/typed-values.js";
import { defineCommand } from "../command.js";
import { asUsage, liveOptions, parseAddress, positive, timeoutOption } from "../live/options.js";
import { inSession } from "../live/session.js";
import { protocolsOf } from "../protocols.js";
import { tell, UsageError } from "../status.js";
import { loadPods } from "../text-files.js";
import { guessesText, headerLike, readCheckedEgg } from "./console/egg.js";
import { type Target, visit } from "./console/visit.js";

/** The pods that are named, or else all of the roster's. The base roster only names addresses, and is never called. */
function targetsOf(words: readonly string[], rosterPath: string | undefined, usualPort: number | undefined): Target[] {
  const roster = (rosterPath === undefined ? [] : loadPods(rosterPath)).map(({ name, host, port }) => ({
    name,
    ...parseAddress(port === undefined ? host : `${host}:${port}`, usualPort),
  }));
  const targets = words.length ? words.map((word) => named(roster, word) ?? parseAddress(word, usualPort)) : roster;
  if (targets.length === 0) throw new UsageError("name the pods, or give their Console.ini with --roster");
  return [...new Set(targets)];
}

export default defineCommand({
  command: "console [pods..]",
  describe: "Stand in for the console: poll pods, and send an egg",
  builder: (yargs) =>
    yargs
      .positional("pods", {
        type: "string",
        array: true,
        describe: "HOST, HOST:PORT or a name from --roster; the default is all of the roster's",
      })
      .options({
        egg: {
          type: "string",
          requiresArg: true,
          describe: "The mission to send; without it, the pods are only polled",
        },
        force: { type: "boolean", describe: "Send the egg even if egg check finds an error in it" },
        like: { type: "string", requiresArg: true, describe: "Take the egg's message ID and flags from this capture" },
        hold: { type: "boolean", describe: "Keep polling until Ctrl-C, and reconnect to a pod that relaunches" },
        interval: { type: "number", requiresArg: true, default: 2, describe: "Seconds between polls" },
        ...timeoutOption,
        ...liveOptions,
        roster: { ...liveOptions.roster, describe: "Take the pods and their names from this Console.ini" },
      } as const)
      .example("$0 console 127.0.0.1:1501 --egg cavern.egg", "Send a mission to a pod")
      .example("$0 console --roster Console.ini --egg cavern.egg --hold", "Send it to a venue's pods, and watch them"),

  async handler(argv): Promise<void> {
    const protocols = await protocolsOf(argv);
    const messages = asUsage("", () => new L4Messages(protocols));
    const targets = targetsOf(argv.pods ?? [], argv.roster, messages.protocol.schema.on.tcp?.[0]);
    let guesses = argv.like === undefined ? guessesText(messages) : undefined;
    const options = {
      protocols,
      holds: argv.hold,
      interval: positive("interval", argv.interval),
      timeout: positive("timeout", argv.timeout),
      egg: argv.egg === undefined ? undefined : await readCheckedEgg(argv.egg, argv.force ?? false),
      header: argv.like === undefined ? undefined : await headerLike(argv.like, protocols, messages),
      onEgg(): void {
        if (guesses) tell(guesses);
        guesses = undefined;
      },
    };
    const turns = new EggTurns<Target>();
    await inSession(argv, protocols, async (session) => {
      await Promise.all(targets.map((target) => visit(target, turns, options, session)));
    });
  },
});
