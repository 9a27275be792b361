import { createServer } from "node:net";
import { join } from "node:path";
import { l4 } from "../../dissectors/l4/schema.js";
import type { Transfer } from "../../engine/events.js";
import { addressText } from "../../live/ip-packets.js";
import { L4Messages } from "../../live/l4-messages.js";
import { servePod } from "../../live/pod.js";
import { Deliveries } from "../../output/deliveries.js";
import { sha256 } from "../../output/digest.js";
import { Saver } from "../../output/saver.js";
import { defineCommand } from "../command.js";
import { protocolsOf } from "../protocols.js";
import { aborted, listen, listenOption, standInOptions, withWiretap } from "../stand-in.js";
import { attempt, explained, tell, UsageError } from "../status.js";

export default defineCommand({
  command: "pod",
  describe: "Stand in for a pod: answer polls, and save eggs",
  builder: (yargs) =>
    yargs
      .options({
        ...listenOption,
        save: { type: "string", requiresArg: true, default: "eggs", describe: "The folder for the eggs" },
        state: {
          type: "number",
          requiresArg: true,
          describe: "The applicationState to report, instead of 1 (waiting)",
        },
        application: {
          type: "number",
          requiresArg: true,
          describe: "The application to report, instead of 1 (BattleTech)",
        },
        ...standInOptions,
      } as const)
      .example("$0 pod --listen 0.0.0.0:1501 --save eggs", "Catch what a real console sends"),

  async handler(argv): Promise<void> {
    const state = { applicationState: argv.state, application: argv.application };
    if (Object.values(state).some((value) => value !== undefined && value !== (value | 0)))
      throw new UsageError("--state and --application take a whole number");
    const server = createServer();
    const address = await listen(server, argv.listen, l4.on.tcp[0], ({ host, port }) => server.listen(port, host));
    const protocols = await protocolsOf({ ...argv, decodeAs: [`tcp.port==${address.port},l4`] });
    const messages = new L4Messages(protocols);
    const saving = `save in ${argv.save}`;
    const deliveries = new Deliveries(
      attempt(saving, () => new Saver(argv.save, sha256)),
      ({ files }) => tell(`saved ${join(argv.save, files[0])}`),
    );
    let lastSave = Promise.resolve(true);

    await withWiretap(argv, protocols, async (wiretap, signal, fail) => {
      const save = (egg: Transfer): Promise<boolean> => {
        deliveries.add(egg);
        lastSave = lastSave
          .then(() => deliveries.drain())
          .then(
            () => true,
            (error) => {
              fail(explained(saving, error));
              return false;
            },
          );
        return lastSave;
      };
      const stop = servePod(server, wiretap, { messages, state, save });
      tell(
        `pod listening on ${addressText(address)}${messages.pinnedAcknowledgement ? "" : "; the message ID of its acknowledgement is a guess"}`,
      );
      await aborted(signal);
      stop();
    });
    await lastSave;
  },
});
