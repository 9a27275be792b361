import { protocolNamed } from "../../dissectors/protocols.js";
import { type Controls, ThorClientEnd, type ThorClientOptions } from "../../dissectors/thor/client.js";
import type { Address } from "../../engine/live-end.js";
import { PeerError } from "../../live/sockets.js";
import { callUdp } from "../../live/udp.js";
import { addressBytes } from "../../schema/addresses.js";
import { defineCommand } from "../command.js";
import { asUsage, liveOptions, optionalSeconds, parseAddress, positive, timeoutOption } from "../live/options.js";
import { Saving } from "../live/saving.js";
import { inSession, type Session } from "../live/session.js";
import { forEachTypedLine } from "../live/typed-lines.js";
import { protocolsOf } from "../protocols.js";
import { tell, UsageError } from "../status.js";

/** How long one way is tried before the other, where the port does not say whether it is a host's or a relay's. */
const TRY_SECONDS = 1.5;

/** A way to reach the host: straight on UDP, or through a DOSBox relay. */
type Way = Pick<ThorClientOptions, "relay" | "firstAnswerTimeout">;

function obey(client: ThorClientEnd, line: string): void {
  const [, command, argument] = /^\/(\S*)\s*(.*)$/.exec(line) ?? [line, "say", line];
  if (command === "say") client.say(argument);
  else if (command === "move" || command === "fire") client.steer({ [command]: argument } as Controls);
  else if (command === "stop") client.steer({ move: "none", fire: "none" });
  else if (command === "quit") client.leave();
  else throw new RangeError(`there is no /${command}; there are /move, /fire, /stop, /say and /quit`);
}

/** Takes the ways in turn, until one is answered or the time is up. */
async function tryEach(
  ways: readonly Way[],
  address: Address,
  timeout: number,
  makeClient: (way: Way) => ThorClientEnd,
  session: Session,
): Promise<void> {
  const tries = ways.length === 1 ? 1 : Math.max(ways.length, Math.ceil(timeout / TRY_SECONDS));
  for (let n = 0; n < tries; n++) {
    const way = ways[n % ways.length];
    const client = makeClient({ ...way, firstAnswerTimeout: timeout / tries });
    try {
      return await callUdp(address, client, { ...session, hearsAnyone: true });
    } catch (error) {
      if (!client.heardNothing || tries === 1) throw error;
    }
  }
  throw new PeerError(address, `timed out after ${timeout} s: neither a Thor host nor a relay answered`);
}

export default defineCommand({
  command: "join <address>",
  describe: "Join a game of Thor: save the map, chat, and send inputs",
  builder: (yargs) =>
    yargs
      .positional("address", {
        type: "string",
        demandOption: true,
        describe: "HOST or HOST:PORT, of the game or of a DOSBox relay; or a broadcast address",
      })
      .options({
        relay: {
          type: "boolean",
          describe: "The address is a relay's, or with --no-relay a host's; by default both are tried",
        },
        node: { type: "string", requiresArg: true, describe: "Through a relay, call this IPX node instead of all" },
        socket: {
          type: "number",
          requiresArg: true,
          describe: "Through a relay, the game's IPX socket, if not 0x6000",
        },
        save: { type: "string", requiresArg: true, default: "maps", describe: "The folder for the map" },
        say: { type: "string", array: true, requiresArg: true, describe: "A line of chat; repeatable" },
        move: { type: "string", requiresArg: true, describe: "Keep walking: north, northeast, east and so on" },
        fire: { type: "string", requiresArg: true, describe: "Keep firing in this direction" },
        duration: {
          type: "number",
          requiresArg: true,
          describe: "Leave after this many seconds of play, not at Ctrl-C",
        },
        ...timeoutOption,
        ...liveOptions,
      } as const)
      .epilogue("A line on standard input is chat, or one of /move DIRECTION, /fire DIRECTION, /stop and /quit.")
      .example('$0 join 127.0.0.1 --say "hello" --duration 5', "Join a host on UDP")
      .example("$0 join 127.0.0.1:19900 --relay", "Join the game on a DOSBox relay"),

  async handler(argv): Promise<void> {
    const { node, socket, move, fire, say = [] } = argv;
    if (node !== undefined && addressBytes(node)?.length !== 6)
      throw new UsageError("--node takes six bytes, such as 7f:00:00:01:9d:47");
    if (socket !== undefined && socket !== (socket & 0xffff))
      throw new UsageError("--socket takes a number up to 0xffff");
    const protocols = await protocolsOf(argv);
    const [hostPort, relayPort] = ["netchan", "ipx"].map(
      (name) => asUsage("", () => protocolNamed(name, protocols)).schema.on.udp?.[0],
    );
    const isRelay = argv.relay ?? (node === undefined && socket === undefined ? undefined : true);
    const address = parseAddress(argv.address, isRelay ? relayPort : hostPort);
    const ways = [
      ...((isRelay ?? address.port === relayPort) ? [] : [{}]),
      ...((isRelay ?? address.port !== hostPort) ? [{ relay: { node: node?.toLowerCase(), socket } }] : []),
    ];
    const timeout = positive("timeout", argv.timeout);
    const duration = optionalSeconds("duration", argv.duration);
    const makeClient = (options: ThorClientOptions): ThorClientEnd => {
      const client = asUsage("", () => new ThorClientEnd({ protocols, timeout, duration, ...options }));
      for (const text of say) asUsage("--say: ", () => client.say(text));
      asUsage("", () => client.steer({ move, fire } as Controls));
      return client;
    };
    // A mistake in the options is reported before any folder or recording is made.
    makeClient({});
    const saving = new Saving(argv.save);

    await inSession(argv, protocols, async (session) => {
      const typing = new AbortController();
      const makeTypedAt = (way: Way): ThorClientEnd => {
        const onJoined = (player: number): void => {
          tell(`joined as player ${player}${way.relay ? ", through the relay" : ""}`);
          forEachTypedLine(typing.signal, (line) => obey(client, line)).catch(session.fail);
        };
        const client = makeClient({ ...way, onJoined });
        return client;
      };
      saving.watch(session);
      await tryEach(ways, address, timeout, makeTypedAt, session).finally(() => typing.abort());
    }).finally(() => saving.settled);
  },
});
