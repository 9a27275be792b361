import { isCapture } from "../../capture/is-capture.js";
import { l4 } from "../../dissectors/l4/schema.js";
import type { CaptureEvent, Message } from "../../engine/events.js";
import { visitPod } from "../../live/console.js";
import { L4Messages } from "../../live/l4-messages.js";
import { summaryOf } from "../../output/describe.js";
import type { Fields, Protocol } from "../../schema/model.js";
import { readCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Output } from "../output.js";
import { onlyMatch } from "../paths.js";
import { protocolsOf } from "../protocols.js";
import { parseAddress, positive, standInOptions, withWiretap } from "../stand-in.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { readSmallFile } from "../text-files.js";

function readEgg(path: string): Uint8Array {
  const egg = readSmallFile(path);
  const fault =
    egg.length === 0
      ? "is empty"
      : isCapture(egg)
        ? "is a capture; save its eggs with podwire extract"
        : path.endsWith(".partial") && "has holes";
  if (fault) throw new UsageError(`${path} ${fault}`);
  return egg;
}

/** The header of the first egg chunk in a capture. */
async function headerLike(path: string, protocols: readonly Protocol[], { egg }: L4Messages): Promise<Fields> {
  let header: Fields | undefined;
  const onEvent = (event: CaptureEvent): void => {
    if (header || event.kind !== "message" || event.type !== egg.chunk) return;
    header = Object.fromEntries(
      event.type.protocol.header.filter(({ schema }) => !schema.volatile).map(({ name }) => [name, event.fields[name]]),
    );
  };
  await readCaptures({ captures: [path] }, { onEvent, protocols, output: new Output() });
  if (!header) throw new UsageError(`${path} holds no egg to take the message ID from`);
  return header;
}

export default defineCommand({
  command: "console <pods..>",
  describe: "Stand in for the console: poll pods, and send an egg",
  builder: (yargs) =>
    yargs
      .positional("pods", { type: "string", array: true, demandOption: true, describe: "HOST or HOST:PORT" })
      .options({
        egg: {
          type: "string",
          requiresArg: true,
          describe: "The mission to send; without it, the pods are only polled",
        },
        like: { type: "string", requiresArg: true, describe: "Take the egg's message ID and flags from this capture" },
        hold: { type: "boolean", describe: "Keep polling, until Ctrl-C" },
        interval: { type: "number", requiresArg: true, default: 2, describe: "Seconds between polls" },
        timeout: { type: "number", requiresArg: true, default: 10, describe: "Seconds to wait for each answer" },
        ...standInOptions,
      } as const)
      .example("$0 console 127.0.0.1:1501 --egg cavern.egg", "Send a mission to a pod"),

  async handler(argv): Promise<void> {
    const pods = argv.pods.map((text) => parseAddress(text, l4.on.tcp[0]));
    const protocols = await protocolsOf({ ...argv, decodeAs: pods.map(({ port }) => `tcp.port==${port},l4`) });
    const messages = new L4Messages(protocols);
    const egg = argv.egg === undefined ? undefined : readEgg(await onlyMatch(argv.egg));
    const header = argv.like === undefined ? {} : await headerLike(argv.like, protocols, messages);
    const timing = {
      pollSeconds: positive("interval", argv.interval),
      timeoutSeconds: positive("timeout", argv.timeout),
    };
    const guesses = Object.entries(argv.like === undefined ? (messages.egg.chunk.schema.guess ?? {}) : {}).map((pair) =>
      pair.join(" "),
    );
    let hasToldOfGuesses = guesses.length === 0;
    const onEgg = (): void => {
      if (!hasToldOfGuesses)
        tell(
          `guessing the egg's ${guesses.join(" and ")}, which are not recorded; --like CAPTURE takes them from a real one`,
        );
      hasToldOfGuesses = true;
    };
    const onAnswer = (answer: Message): void =>
      tell(`${answer.src} answered the ${egg ? "egg" : "poll"}: ${answer.message} ${summaryOf(answer)}`);

    await withWiretap(argv, protocols, async (wiretap, signal) => {
      const visits = pods.map(async (pod) => {
        const problem = await visitPod(pod, wiretap, {
          messages,
          egg,
          header,
          ...timing,
          holds: argv.hold ?? false,
          signal,
          onEgg,
          onAnswer,
        });
        if (!problem) return;
        tell(problem);
        raiseStatus(EXIT.notWhole);
      });
      await Promise.all(visits);
    });
  },
});
