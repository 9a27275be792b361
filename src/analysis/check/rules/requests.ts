import { type Moment, momentOf } from "../../../capture/frame.js";
import { type Connection, counted, type Flow, type Message } from "../../../engine/events.js";
import { isBroadcast } from "../../../net/address.js";
import { type MessageType, requestsAnsweredBy } from "../../../schema/model.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { BoundedMap } from "../../bounded-map.js";
import { lasted, type MutableMoment, setMoment } from "../../moments.js";
import type { MessageHandler } from "../../observer.js";
import { Places, type Report, type Rule } from "../report.js";

const MIN_UNANSWERED = 3;
/** A run of unanswered requests must last this long, or their answers may all still be on the way. */
const MIN_RUN_SECONDS = 2;
/** Even a single request counts after this long, if its receiver has never answered any. */
const MIN_WAIT_SECONDS = 5;
/** Even a single request counts if its sender waits this long and then closes the connection. */
const MIN_GIVE_UP_SECONDS = 10;

/** The requests of one type from one end to another. */
interface Exchange {
  flow: Flow;
  /** The requests since the last answer. */
  openCount: number;
  /**
   * The first of them. `open` lists them all, but is made only for a second, so that the usual request allocates
   * nothing.
   */
  readonly firstOpen: MutableMoment;
  open: Places | undefined;
  /** When its connection ended, if no request has come since. */
  closed: Moment | undefined;
  hasGivenUp: boolean;
  hasAnswered: boolean;
  /** The answers may be in bytes that the capture lacks. */
  isExcused: boolean;
}

/**
 * The key leaves out a TCP client's port, which changes with each connection, and a broadcast's receiver, since anyone
 * may answer it.
 */
function keyOf({ transport, src, dst }: Flow, isToAnyone: boolean = isBroadcast(dst.host)): string {
  return `${transport === "tcp" ? src.host : src.text} ${isToAnyone ? "" : dst.text}`;
}

/** Follows one type of request. */
class Requests {
  private readonly exchanges = new BoundedMap(
    (_: string, flow: Flow): Exchange => ({
      flow,
      openCount: 0,
      firstOpen: { frame: 0, time: null },
      open: undefined,
      closed: undefined,
      hasGivenUp: false,
      hasAnswered: false,
      isExcused: false,
    }),
  );
  private readonly keysOf = new SlotCache((flow: Flow) => ({ own: keyOf(flow), toAnyone: keyOf(flow, true) }));

  constructor(
    private readonly type: MessageType,
    private readonly report: Report,
  ) {}

  request(message: Message): void {
    const { flow } = message;
    const exchange = this.exchanges.obtain(this.keysOf.get(flow).own, flow);
    exchange.closed = undefined;
    exchange.hasGivenUp = false;
    // The sender's TCP acknowledges data that the capture lacks, so answers are coming but cannot be seen.
    if (flow.reverse.isUnseen) {
      exchange.openCount = 0;
      exchange.open = undefined;
    } else if (exchange.openCount++ > 0) placesOf(exchange).add(message);
    else setMoment(exchange.firstOpen, message);
  }

  /** Returns whether a request was waiting for it. */
  response(message: Message): boolean {
    const asking = message.flow.reverse;
    const { own, toAnyone } = this.keysOf.get(asking);
    const exchange = this.exchanges.obtain(own, asking);
    const wasAwaited = exchange.openCount > 0;
    this.answer(exchange, message);
    const broadcasts = asking.transport === "tcp" ? undefined : this.exchanges.get(toAnyone);
    if (broadcasts) this.answer(broadcasts, message);
    return wasAwaited;
  }

  connection(event: Connection): void {
    for (const flow of [event.flow, event.flow.reverse]) {
      const exchange = this.exchanges.get(keyOf(flow));
      if (!exchange) continue;
      if (event.state === "opened" && exchange.hasAnswered) this.settle(exchange, event, "took a new connection");
      else if ((event.state === "closed" || event.state === "reset") && !exchange.closed) {
        exchange.closed = momentOf(event);
        exchange.hasGivenUp = flow === event.flow && lasted(exchange.firstOpen, event, MIN_GIVE_UP_SECONDS) === true;
      }
    }
  }

  /** `flow` has a gap, or bytes that were not decoded. */
  excuse(flow: Flow): void {
    const exchange = this.exchanges.get(keyOf(flow.reverse));
    if (exchange) exchange.isExcused = true;
  }

  finish(last: Moment): void {
    for (const exchange of this.exchanges.values()) {
      const { openCount, firstOpen, hasAnswered, hasGivenUp, closed = last } = exchange;
      const waitedInVain = hasGivenUp || (!hasAnswered && lasted(firstOpen, closed, MIN_WAIT_SECONDS));
      if (isRun(exchange, closed) || (openCount > 0 && waitedInVain)) this.tell(exchange);
    }
  }

  private answer(exchange: Exchange, moment: Moment): void {
    this.settle(exchange, moment, exchange.hasAnswered ? "answered again" : "answered");
    exchange.hasAnswered = true;
  }

  private settle(exchange: Exchange, moment: Moment, sequel: string): void {
    if (isRun(exchange, moment)) this.tell(exchange, sequel);
    exchange.openCount = 0;
    exchange.open = undefined;
    exchange.isExcused = false;
  }

  private tell(exchange: Exchange, sequel?: string): void {
    const { roster } = this.report;
    const { src, dst } = exchange.flow;
    const requests = counted(exchange.openCount, `${this.type.name} request`);
    const text = isBroadcast(dst.host)
      ? `${roster.describe(src)} broadcast ${requests} with no answer${sequel ? ", and then had one" : ""}`
      : `${roster.describe(dst)} left ${requests} from ${roster.describe(src)} unanswered${sequel ? `, and then ${sequel}` : ""}`;
    this.report.add(placesOf(exchange), {
      code: "query-unanswered",
      severity: sequel || exchange.isExcused ? "note" : "error",
      about: isBroadcast(dst.host) ? src : dst,
      text,
      hint: sequel
        ? "This is normal while a game starts or loads."
        : `No ${this.type.schema.response} came back. Check that the game there has finished starting, and that it is not paused or hung.`,
    });
  }
}

function isRun({ openCount, firstOpen }: Exchange, now: Moment): boolean {
  return openCount >= MIN_UNANSWERED && lasted(firstOpen, now, MIN_RUN_SECONDS) !== false;
}

function placesOf(exchange: Exchange): Places {
  exchange.open ??= new Places().add(exchange.firstOpen);
  return exchange.open;
}

/** Messages whose schema names a `response`, and that get none. */
export const unansweredRequests: Rule = (report) => {
  const byType = new BoundedMap((type: MessageType) => new Requests(type, report));
  return {
    messages(type): MessageHandler | undefined {
      const asked = type.schema.response ? byType.obtain(type) : undefined;
      const answered = requestsAnsweredBy(type).map((request) => byType.obtain(request));
      if (!asked && answered.length === 0) return undefined;
      return (message) => {
        let isAnswer = false;
        for (const requests of answered) isAnswer = requests.response(message) || isAnswer;
        // A type may be its own response, as an echo is.
        if (asked && !(isAnswer && type.schema.response === type.name)) asked.request(message);
      };
    },
    connection(event): void {
      for (const requests of byType.values()) requests.connection(event);
    },
    finding({ flow, severity }): void {
      if (flow && severity !== "note") for (const requests of byType.values()) requests.excuse(flow);
    },
    finish({ last }): void {
      for (const requests of byType.values()) requests.finish(last);
    },
  };
};
