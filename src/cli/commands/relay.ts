import { RelayEnd } from "../../dissectors/ipx/relay.js";
import { LOOPBACK } from "../../live/sockets.js";
import { serveUdp } from "../../live/udp.js";
import { defineCommand } from "../command.js";
import { asUsage, listenOption, liveOptions, parseAddress, positive } from "../live/options.js";
import { announce, inSession } from "../live/session.js";
import { protocolsOf } from "../protocols.js";
import { tell, UsageError } from "../status.js";

export default defineCommand({
  command: "relay",
  describe: "Be a DOSBox IPX relay, and record the game",
  builder: (yargs) =>
    yargs
      .options({
        ...listenOption,
        "max-clients": {
          type: "number",
          requiresArg: true,
          default: 64,
          describe: "Past it, a newcomer replaces a client that has been silent for a minute, or is turned away",
        },
        "idle-timeout": {
          type: "number",
          requiresArg: true,
          describe: "Seconds after which a client that answers no ping is dropped; by default none is",
        },
        ...liveOptions,
      } as const)
      .example("$0 relay --listen 0.0.0.0:19900 --record game.pcapng", "Then in DOSBox: ipxnet connect HOST 19900"),

  async handler(argv): Promise<void> {
    const protocols = await protocolsOf(argv);
    const options = {
      protocols,
      maxClients: positive("max-clients", argv.maxClients),
      idleTimeout: argv.idleTimeout === undefined ? undefined : positive("idle-timeout", argv.idleTimeout),
      onNews: tell,
    };
    const relay = asUsage("", () => new RelayEnd(options));
    const address = parseAddress(argv.listen ?? "", relay.protocol.schema.on.udp?.[0], LOOPBACK);
    if (address.host.includes(":")) throw new UsageError("the relay needs an IPv4 address, since a node holds one");
    await inSession(argv, protocols, async (session) => {
      await (await announce("relay", address, serveUdp(address, relay, session))).closed;
    });
  },
});
