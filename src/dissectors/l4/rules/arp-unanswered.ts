import { BoundedMap } from "../../../analysis/bounded-map.js";
import { Places, type Rule } from "../../../analysis/check/report.js";
import { isType } from "../../../analysis/known-messages.js";
import { secondsBetween } from "../../../analysis/moments.js";
import { counted, type Flow, type Severity } from "../../../engine/events.js";
import { SlotCache } from "../../../schema/slot-cache.js";

const MIN_REQUESTS = 3;
/** Requests closer together are one request, captured twice. */
const MIN_SPACING_SECONDS = 0.05;
const LIKELY_GATEWAY = /\.(1|254)$/;

export const arpUnanswered: Rule = (report) => {
  const hosts = new BoundedMap((_: string) => ({
    requests: new Places(),
    asker: "",
    wasHeard: false,
    isConsole: false,
    isPod: false,
  }));
  const hear = (host: string): void => {
    Object.assign(hosts.obtain(host), { requests: new Places(), wasHeard: true });
  };
  const learnRoles = ({ src, dst }: Flow): void => {
    hosts.obtain(src.host).isConsole = true;
    hosts.obtain(dst.host).isPod = true;
  };
  const polled = new SlotCache(learnRoles);
  return {
    messages: (type) => (isType(type, "l4", "StateQuery") ? ({ flow }) => polled.get(flow) : undefined),
    arp({ operation, sender, target, frame }): void {
      // An announcement or a probe expects no answer, and does not show that its sender hears anything.
      if (sender === target || sender === "0.0.0.0") return;
      hear(sender);
      if (operation !== "request") return;
      const host = hosts.obtain(target);
      const { count, last } = host.requests;
      if (count === 0 || !frame.time || secondsBetween(last, frame) >= MIN_SPACING_SECONDS) host.requests.add(frame);
      if (!hosts.get(host.asker)?.isConsole) host.asker = sender;
    },
    connection({ flow, state }): void {
      if (flow.transport !== "tcp" || state === "unanswered") return;
      // On a switch the capture may not see the unicast ARP reply, but a TCP connection shows that there was one.
      for (const { host } of [flow.src, flow.dst]) if (!hosts.get(host)?.wasHeard) hear(host);
      if (state === "opened") learnRoles(flow);
    },
    finish({ hasEvents, traffic }): void {
      const { roster } = report;
      const holdsOnlyArp = !hasEvents && traffic.every(([what]) => what !== "TCP");
      for (const [host, { requests, asker, wasHeard }] of hosts) {
        if (requests.count < MIN_REQUESTS) continue;
        const { isConsole, isPod } = hosts.get(asker) ?? {};
        const isConsoleAsking = isConsole || (!isPod && roster.nameOf({ host: asker }) !== undefined);
        const mayBePod =
          roster.nameOf({ host }) !== undefined || ((isConsoleAsking || holdsOnlyArp) && !LIKELY_GATEWAY.test(host));
        const severity: Severity = mayBePod && !wasHeard ? "error" : "note";
        report.add(requests, {
          code: "arp-unanswered",
          severity,
          about: { host },
          text: `${roster.describe({ host: asker })} asked ${counted(requests.count, "time")} who has ${roster.describe({ host })}, with no reply${wasHeard ? " any more" : ""}`,
          hint: "Check that the pod runs and has this address, and that the bridge forwards broadcasts between both emulators' adapters.",
        });
      }
    },
  };
};
