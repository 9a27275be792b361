import { counted } from "../../../engine/events.js";
import type { Endpoint } from "../../../net/address.js";
import { BoundedMap } from "../../bounded-map.js";
import { secondsBetween } from "../../moments.js";
import { Places, type Rule } from "../report.js";

/** If the capture ends sooner than this after a single attempt, the answer may still have come. */
const MIN_WAIT_SECONDS = 2;
/** A server that has been up is taken to be relaunching for this long. */
export const RELAUNCH_SECONDS = 60;

const WORDS = {
  refused: {
    did: "refused",
    hint: "The address is up, but nothing listens on this port. Start the game there, and check the port and any port forward.",
  },
  unanswered: {
    did: "never answered",
    hint: "Check that the machine or its emulator runs, and that no firewall or bridge drops the SYN or its answer.",
  },
};

function failedAttempts(failure: keyof typeof WORDS): Rule {
  return (report) => {
    const servers = new BoundedMap((_: string) => ({
      end: undefined as Endpoint | undefined,
      failures: new Places(),
      lastOpened: 0,
      sinceOpened: new Places(),
    }));
    return {
      connection(event): void {
        const { flow, state } = event;
        if (flow.transport !== "tcp") return;
        if (state === "opened" || state === "joined") {
          for (const { text } of state === "joined" ? [flow.src, flow.dst] : [flow.dst]) {
            Object.assign(servers.obtain(text), { lastOpened: event.frame, sinceOpened: new Places() });
          }
        } else if (state === failure) {
          const server = servers.obtain(flow.dst.text);
          server.end = flow.dst;
          server.failures.add(event);
          if (event.frame > server.lastOpened) server.sinceOpened.add(event);
        }
      },
      finish({ last }): void {
        for (const { end, failures, lastOpened, sinceOpened } of servers.values()) {
          if (!end) continue;
          const isCertain =
            failure === "refused" || failures.count > 1 || secondsBetween(failures.first, last) >= MIN_WAIT_SECONDS;
          const staysDown =
            sinceOpened.count > 0 && secondsBetween(sinceOpened.first, sinceOpened.last) > RELAUNCH_SECONDS;
          const isFault = lastOpened ? staysDown : isCertain;
          report.add(failures, {
            code: `connection-${failure}`,
            severity: isFault ? "error" : "note",
            about: end,
            text: `${report.roster.describe(end)} ${WORDS[failure].did} ${counted(failures.count, "connection attempt")} on port ${end.port}${lastOpened ? ", though it took others" : ""}`,
            hint: lastOpened && !isFault ? "This is normal while a game relaunches." : WORDS[failure].hint,
          });
        }
      },
    };
  };
}

export const connectionRefused = failedAttempts("refused");
export const connectionUnanswered = failedAttempts("unanswered");
