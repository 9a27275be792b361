import { CaptureError } from "../../capture/errors.js";
import { counted } from "../../engine/events.js";
import type { Address } from "../../engine/live-end.js";
import { MAX_JSON_SIZE, readScript, type ScriptOptions } from "../../live/replay/read-script.js";
import { ReplayEnd, type ReplayOptions } from "../../live/replay/replay-end.js";
import { type Script, ScriptError } from "../../live/replay/script.js";
import { LOOPBACK } from "../../live/sockets.js";
import { callTcp, serveTcp } from "../../live/tcp.js";
import { callUdp, serveUdp } from "../../live/udp.js";
import { defineCommand } from "../command.js";
import { watchHeap } from "../heap.js";
import { listenOption, liveOptions, parseAddress, positive, timeoutOption } from "../live/options.js";
import { transportOption } from "../live/protocol-choice.js";
import { announce, inSession, type Session, tellProblem } from "../live/session.js";
import { onlyMatch } from "../paths.js";
import { protocolOptions, protocolsOf } from "../protocols.js";
import { EXIT, explained, raiseStatus, tell, UsageError } from "../status.js";
import { readSmallFile } from "../text-files.js";

async function loadScript(pattern: string, options: ScriptOptions): Promise<Script> {
  const path = await onlyMatch(pattern);
  const onCut = (text: string): void => {
    tell(text);
    raiseStatus(EXIT.notWhole);
  };
  try {
    return await readScript(path === "-" ? readSmallFile(path, MAX_JSON_SIZE) : path, { ...options, onCut });
  } catch (error) {
    if (error instanceof ScriptError)
      throw new UsageError(`${path === "-" ? "standard input" : path}: ${error.message}`);
    throw error instanceof CaptureError ? new UsageError(error.message) : explained(`read ${path}`, error);
  }
}

function tellSuccess(problem: string | undefined): void {
  if (!problem) tell("the live peer did not differ from the recording");
}

/** Plays to one caller, or with `holds` to every one until Ctrl-C. */
async function answer(
  script: Script,
  address: Address,
  options: ReplayOptions,
  holds: boolean,
  session: Session,
): Promise<void> {
  const played = new AbortController();
  const onPlayed = (problem: string | undefined): void => {
    tellSuccess(problem);
    if (!holds) queueMicrotask(() => played.abort());
  };
  const makeEnd = (): ReplayEnd => new ReplayEnd(script, { ...options, side: "answerer", onPlayed });
  let bound = address;
  // A UDP listener closes with its one end, so holding takes a new one on the same port.
  do {
    const starting =
      script.transport === "tcp"
        ? serveTcp(bound, makeEnd, { ...session, onProblem: tellProblem })
        : serveUdp(bound, makeEnd(), session);
    const listener = await announce("replay", bound, starting);
    played.signal.onabort = () => void listener.close().catch(() => undefined);
    bound = listener.address;
    await listener.closed.catch(tellProblem);
  } while (holds && !session.signal.aborted);
}

export default defineCommand({
  command: "replay <file>",
  describe: "Play one side of a recorded conversation",
  builder: (yargs) =>
    yargs
      .positional("file", {
        type: "string",
        demandOption: true,
        describe: "A capture, or the lines of decode --format json; - is standard input",
      })
      .options({
        to: { type: "string", requiresArg: true, describe: "Play the calling side, to this HOST or HOST:PORT" },
        listen: { ...listenOption.listen, describe: `Play the answering side, on ${listenOption.listen.describe}` },
        speed: { type: "number", requiresArg: true, default: 1, describe: "How many times faster than the recording" },
        conversation: {
          type: "string",
          requiresArg: true,
          describe: "Play that of this recorded HOST or HOST:PORT; the default is the largest",
        },
        hold: { type: "boolean", describe: "With --listen, play to every caller until Ctrl-C" },
        ...timeoutOption,
        ...transportOption,
        ...liveOptions,
        ...protocolOptions,
      } as const)
      .example("$0 replay mission.pcapng --to 127.0.0.1 --speed 10", "Be the console of a recorded mission")
      .example("$0 replay mission.pcapng --listen 1501", "Be its pod"),

  async handler(argv): Promise<void> {
    const { to, listen, conversation, udp, hold = false } = argv;
    if ((to === undefined) === (listen === undefined))
      throw new UsageError(
        "give either --to HOST to play the calling side, or --listen PORT to play the answering side",
      );
    if (hold && to !== undefined) throw new UsageError("--hold goes with --listen");
    const options = { speed: positive("speed", argv.speed), timeout: positive("timeout", argv.timeout) };
    const protocols = await protocolsOf(argv);
    const script = await loadScript(argv.file, { protocols, conversation, udp });
    await watchHeap();
    const { protocol, transport, ends, choices } = script;
    const address = parseAddress(
      to ?? listen ?? "",
      protocol.schema.on[transport]?.[0],
      to === undefined ? LOOPBACK : undefined,
    );
    if (choices > 1)
      tell(
        `playing ${ends.join(" to ")}, the largest of ${counted(choices, "conversation")}; --conversation chooses another`,
      );

    await inSession(argv, protocols, (session) => {
      if (to === undefined) return answer(script, address, options, hold, session);
      const call = transport === "tcp" ? callTcp : callUdp;
      return call(address, new ReplayEnd(script, { ...options, onPlayed: tellSuccess }), { ...session, ...options });
    });
  },
});
