import { integers } from "../../analysis/known-messages.js";
import type { MessageHandler } from "../../analysis/observer.js";
import type { PageContext, PagePart } from "../../analysis/report/page-part.js";
import type { Moment } from "../../capture/frame.js";
import type { Connection, Flow, Message, Transfer } from "../../engine/events.js";
import type { LinkView } from "../../engine/layers/datagram.js";
import type { MessageType } from "../../schema/model.js";
import { type Match, Matches } from "./matches.js";
import { type Replay, ReplayRecorder } from "./replay.js";
import { thor } from "./schema.js";

/** A client's connection to a match. */
interface Seat {
  readonly match: Match;
  readonly recorder: ReplayRecorder;
  readonly joinedAt: number;
}

/** Names the host and the players, marks their chat, and gathers a replay of each match. */
export class ThorPagePart implements PagePart {
  private readonly matches = new Matches();
  private readonly recorders = new WeakMap<Match, ReplayRecorder>();
  /** By the flow in either direction. */
  private readonly seats = new WeakMap<Flow, Seat>();
  private readonly resendsSoFar = new WeakMap<LinkView, number>();
  /** The matches from which the page shows at least one message. */
  private readonly shown = new Set<ReplayRecorder>();
  private readonly hosts = new Set<string>();

  constructor(private readonly context: PageContext) {}

  facts(): Record<string, readonly Replay[]> {
    return { [thor.name]: [...this.shown].map(({ replay }) => replay) };
  }

  messages(type: MessageType): MessageHandler | undefined {
    if (type.protocol.name !== thor.name) return undefined;
    const findMatch = this.matches.messages(type);
    return (message) => {
      findMatch?.(message);
      const seat = this.seatOf(message);
      if (!seat) return;
      seat.recorder.hear(message, 0, 0);
      if (this.context.scope.isShown()) this.show(seat);
      if (!message.malformed) this.record(message, seat);
    };
  }

  transfer(transfer: Transfer): void {
    if (transfer.protocol === thor.name) this.seats.get(transfer.flow)?.recorder.addMap(transfer);
  }

  connection(connection: Connection): void {
    this.matches.connection(connection);
  }

  readonly link = (link: LinkView, moment: Moment): void => {
    const before = this.resendsSoFar.get(link) ?? 0;
    if (link.resends > before) this.resendsSoFar.set(link, link.resends);
    this.seats.get(link.flow)?.recorder.hear(moment, 0, link.resends - before);
  };

  private record(message: Message, { match, recorder, joinedAt }: Seat): void {
    const { lanes, name } = this.context;
    if (message.message === "State") recorder.addState(message);
    else if (message.message === "Welcome") {
      const { player } = integers(message.fields);
      if (player >= 0) name(message.dst, `player ${player}`);
    } else if (message.message === "Chat") {
      recorder.chat.add(message, joinedAt);
      // The host is player 0. Its other lines are copies of what clients said.
      const isOwnLine = message.src !== match.host || integers(message.fields).player === 0;
      if (isOwnLine) lanes.mark(message.flow.src, message, "chat", "chat");
    }
  }

  private show({ match, recorder }: Seat): void {
    if (this.shown.has(recorder)) return;
    this.shown.add(recorder);
    this.hosts.add(match.host);
    for (const [index, host] of [...this.hosts].entries())
      this.context.name(host, this.hosts.size > 1 ? `host ${index + 1}` : "host");
  }

  private seatOf(message: Message): Seat | undefined {
    const { flow, frame } = message;
    const [known, match] = [this.seats.get(flow), this.matches.matchOf(flow)];
    if (!match || match === known?.match) return known;
    const recorder = this.recorders.get(match) ?? new ReplayRecorder(this.context.scope, match.host, frame);
    this.recorders.set(match, recorder);
    const seat = { match, recorder, joinedAt: message.message === "Welcome" ? frame : 0 };
    this.seats.set(flow, seat).set(flow.reverse, seat);
    return seat;
  }
}
