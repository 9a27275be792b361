import { L4Messages } from "../../dissectors/l4/messages.js";
import { PodEnd } from "../../dissectors/l4/pod.js";
import { LOOPBACK } from "../../live/sockets.js";
import { serveTcp } from "../../live/tcp.js";
import { parseFields } from "../../live/typed-values.js";
import type { Fields } from "../../schema/model.js";
import { defineCommand } from "../command.js";
import { asUsage, listenOption, liveOptions, parseAddress } from "../live/options.js";
import { Saving } from "../live/saving.js";
import { announce, inSession } from "../live/session.js";
import { protocolsOf } from "../protocols.js";

/** One field of the StateResponse, from the option that sets it. */
function setting(messages: L4Messages, option: string, field: string, text: string | undefined): Fields {
  if (text === undefined) return {};
  return asUsage(`--${option}: `, () => {
    const values = parseFields(messages.response.fields, { [field]: text });
    // A number that is out of range is refused now, and not at the first poll.
    messages.encode(messages.response, 0, values);
    return values;
  });
}

export default defineCommand({
  command: "pod",
  describe: "Stand in for a pod: answer polls, and save eggs",
  builder: (yargs) =>
    yargs
      .options({
        ...listenOption,
        save: { type: "string", requiresArg: true, default: "eggs", describe: "The folder for the eggs" },
        state: {
          type: "string",
          requiresArg: true,
          describe: "The applicationState to report, by name or number, instead of waiting",
        },
        "after-egg": { type: "string", requiresArg: true, describe: "The state to report once an egg has come" },
        application: {
          type: "string",
          requiresArg: true,
          describe: "The application to report, by name or number, instead of BattleTech",
        },
        ...liveOptions,
      } as const)
      .example("$0 pod --listen 0.0.0.0:1501 --save eggs", "Catch what a real console sends"),

  async handler(argv): Promise<void> {
    const protocols = await protocolsOf(argv);
    const messages = asUsage("", () => new L4Messages(protocols));
    const address = parseAddress(argv.listen ?? "", messages.protocol.schema.on.tcp?.[0], LOOPBACK);
    const state = {
      ...setting(messages, "state", "applicationState", argv.state),
      ...setting(messages, "application", "application", argv.application),
    };
    const stateAfterEgg = setting(messages, "after-egg", "applicationState", argv.afterEgg);
    const saving = new Saving(argv.save);
    const makePod = (): PodEnd => new PodEnd({ protocols, state, stateAfterEgg, onEgg: () => saving.settled });
    const remark = messages.pinnedAcknowledgement ? "" : "; the message ID of its acknowledgement is a guess";

    await inSession(argv, protocols, async (session) => {
      saving.watch(session);
      await (await announce("pod", address, serveTcp(address, makePod, session), remark)).closed;
      await saving.settled;
    });
  },
});
