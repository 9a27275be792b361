import { createSocket } from "node:dgram";
import { ipx } from "../../dissectors/ipx/schema.js";
import { addressText } from "../../live/ip-packets.js";
import { serveRelay } from "../../live/relay.js";
import type { Protocol } from "../../schema/model.js";
import { defineCommand } from "../command.js";
import { protocolsOf } from "../protocols.js";
import { aborted, listen, listenOption, positive, standInOptions, withWiretap } from "../stand-in.js";
import { tell } from "../status.js";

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
          describe: "Further registrations are turned away",
        },
        "idle-timeout": {
          type: "number",
          requiresArg: true,
          default: 120,
          describe: "Seconds after which a client that answers no ping is dropped",
        },
        ...standInOptions,
      } as const)
      .example("$0 relay --listen 0.0.0.0:19900 --record game.pcapng", "Then in DOSBox: ipxnet connect HOST 19900"),

  async handler(argv): Promise<void> {
    const limits = {
      maxClients: positive("max-clients", argv.maxClients),
      idleSeconds: positive("idle-timeout", argv.idleTimeout),
    };
    // A node holds an IPv4 address, and DOSBox speaks nothing else.
    const socket = createSocket({ type: "udp4", recvBufferSize: 1 << 20 });
    const address = await listen(socket, argv.listen, ipx.on.udp[0], ({ host, port }) => socket.bind(port, host));
    const protocols = await protocolsOf({ ...argv, decodeAs: [`udp.port==${address.port},ipx`] });
    await withWiretap(argv, protocols, async (wiretap, signal) => {
      const stop = serveRelay(socket, wiretap, {
        ipx: protocols.find(({ name }) => name === ipx.name) as Protocol,
        ...limits,
        tell,
      });
      tell(`relay listening on ${addressText(address)}`);
      await aborted(signal);
      stop();
    });
  },
});
