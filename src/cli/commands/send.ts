import { SenderEnd } from "../../live/sender.js";
import { callTcp } from "../../live/tcp.js";
import { named, parseAssignments } from "../../live/typed-values.js";
import { callUdp } from "../../live/udp.js";
import { unknownType } from "../../schema/model.js";
import { defineCommand } from "../command.js";
import {
  asUsage,
  liveOptions,
  optionalSeconds,
  parseAddress,
  positive,
  splitAddress,
  timeoutOption,
} from "../live/options.js";
import { chooseProtocol, protocolOption } from "../live/protocol-choice.js";
import { inSession } from "../live/session.js";
import { forEachTypedLine, wordsOf } from "../live/typed-lines.js";
import { protocolsOf } from "../protocols.js";
import { UsageError } from "../status.js";

/** Words that start with FIELD=VALUE are a message that the schema does not know. */
function add(sender: SenderEnd, words: readonly string[]): void {
  const isRaw = words[0].includes("=");
  const message = isRaw ? unknownType(sender.protocol).name : words[0];
  sender.add(message, parseAssignments(words.slice(isRaw ? 0 : 1)));
}

export default defineCommand({
  command: "send <address> <message> [fields..]",
  describe: "Send a message, and show what comes back",
  builder: (yargs) =>
    yargs
      .positional("address", { type: "string", demandOption: true, describe: "HOST or HOST:PORT" })
      .positional("message", {
        type: "string",
        demandOption: true,
        describe: "Its name in the schema; - reads a message from each line of standard input",
      })
      .positional("fields", {
        type: "string",
        array: true,
        describe: "FIELD=VALUE, with a number, an enum's name, text, or bytes in hex",
      })
      .options({
        ...protocolOption,
        wait: {
          type: "number",
          requiresArg: true,
          describe: "Seconds to listen after the last message; 1 unless the schema names its answer",
        },
        ...timeoutOption,
        hex: { alias: "x", type: "boolean", describe: "Show each message's bytes" },
        ...liveOptions,
      } as const)
      .example("$0 send 127.0.0.1 StateQuery", "Poll a pod")
      .example("$0 send 127.0.0.1 Unknown clientID=Application messageID=5 body=01000000", "Try an unknown message")
      .example("$0 send 127.0.0.1 -", "Type messages, one a line"),

  async handler(argv): Promise<void> {
    const { message, fields = [] } = argv;
    const isTyped = message === "-";
    if (isTyped && fields.length) throw new UsageError("with -, the fields go on the lines of standard input");
    const protocols = await protocolsOf(argv);
    const { protocol, transport, usualPort } = chooseProtocol(protocols, {
      ...argv,
      ports: [splitAddress(argv.address).port],
      fits: ({ types }) => named(types, message) !== undefined,
    });
    const address = parseAddress(argv.address, usualPort);
    const timeout = positive("timeout", argv.timeout);
    const sender = new SenderEnd(protocol, { timeout, wait: optionalSeconds("wait", argv.wait) });
    if (!isTyped) asUsage("", () => add(sender.done(), [message, ...fields]));

    await inSession(argv, protocols, async ({ wiretap, signal, fail }) => {
      const typing = new AbortController();
      const take = (line: string): void => void (line.startsWith("#") || add(sender, wordsOf(line)));
      if (isTyped) forEachTypedLine(typing.signal, take).then(() => sender.done(), fail);
      const call = transport === "tcp" ? callTcp : callUdp;
      await call(address, sender, { wiretap, signal, timeout }).finally(() => typing.abort());
    });
  },
});
