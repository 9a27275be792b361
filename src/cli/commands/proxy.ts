import { counted, type Message } from "../../engine/events.js";
import type { Editing } from "../../live/proxy/edit.js";
import { proxyTcp } from "../../live/proxy/tcp.js";
import { proxyUdp } from "../../live/proxy/udp.js";
import { LOOPBACK } from "../../live/sockets.js";
import { endpointAt } from "../../net/address.js";
import { defineCommand } from "../command.js";
import { compileSelection, filterOption } from "../filtering.js";
import { listenOption, liveOptions, parseAddress, splitAddress } from "../live/options.js";
import { chooseProtocol, protocolOption } from "../live/protocol-choice.js";
import { announce, inSession, tellProblem } from "../live/session.js";
import { protocolsOf } from "../protocols.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { type Rule, ruleOf, ruleOptions } from "./proxy/rule.js";

const isThisMachine = (host: string): boolean => ["localhost", LOOPBACK, "0.0.0.0", "::1", "::"].includes(host);

/** Applies the rule, and says what it does. A line that would repeat the last one for that message type is left out. */
function narrated(rule: Rule, matches: (message: Message) => boolean): Editing & { total(): string } {
  const lastLines = new Map<string, string>();
  let count = 0;
  const say = (kind: string, { message, src }: Message, text: string): void => {
    if (lastLines.get(`${kind} ${message}`) !== text) tell(`${message} from ${src}: ${text}`);
    lastLines.set(`${kind} ${message}`, text);
  };
  return {
    edit(message) {
      const deed = matches(message) ? rule.editOf(message) : undefined;
      if (!deed) return undefined;
      count++;
      say("deed", message, deed.text);
      return deed.edit;
    },
    onMiss(message, reason): void {
      say("miss", message, `passed on unchanged, because ${reason}`);
      raiseStatus(EXIT.notWhole);
    },
    total: () => `${counted(count, "message")} matched`,
  };
}

export default defineCommand({
  command: "proxy",
  describe: "Sit between two ends: watch, record, and change, drop or delay messages",
  builder: (yargs) =>
    yargs
      .options({
        ...listenOption,
        to: { type: "string", requiresArg: true, demandOption: true, describe: "The HOST or HOST:PORT to pass on to" },
        ...protocolOption,
        filter: { ...filterOption.filter, describe: "The messages to change, drop or delay; or else those to show" },
        ...ruleOptions,
        ...liveOptions,
      } as const)
      .example("$0 proxy --listen 1501 --to 127.0.0.1:1502 --record mission.pcapng", "Record without npcap")
      .example("$0 proxy --listen 1501 --to 127.0.0.1:1502 --set applicationState=2", "Make the pod seem busy"),

  async handler(argv): Promise<void> {
    const protocols = await protocolsOf(argv);
    const mentions = [argv.filter, argv.sweep, ...(argv.set ?? [])].join(" ").match(/\w+(?=\.)/g) ?? ([] as string[]);
    const { protocol, transport, usualPort, isDefault } = chooseProtocol(protocols, {
      ...argv,
      ports: [splitAddress(argv.to).port, splitAddress(argv.listen ?? "", LOOPBACK).port],
      fits: ({ name }) => mentions.includes(name),
    });
    const target = parseAddress(argv.to, usualPort);
    const address = parseAddress(argv.listen ?? "", target.port, LOOPBACK);
    if (
      address.port === target.port &&
      (address.host === target.host || [address, target].every(({ host }) => isThisMachine(host)))
    )
      throw new UsageError(`the proxy would call itself on ${endpointAt(target).text}; give --listen another port`);
    const rule = ruleOf(argv, protocols);
    const { filter, attach } = await compileSelection(
      { filter: argv.filter, timeFormat: argv.timeFormat, hasPackets: false },
      protocols,
    );
    const editing = rule && narrated(rule, filter ?? (() => true));

    await inSession({ ...argv, shows: rule ? undefined : filter }, protocols, async (session) => {
      attach(session.wiretap);
      const options = {
        ...session,
        ...editing,
        protocol: isDefault && transport === "udp" ? undefined : protocol,
        onProblem: tellProblem,
      };
      const starting = (transport === "tcp" ? proxyTcp : proxyUdp)(address, target, options);
      const remark = ` (${transport.toUpperCase()}), for ${endpointAt(target).text}`;
      await (await announce("proxy", address, starting, remark)).closed;
      if (editing) tell(editing.total());
    });
  },
});
