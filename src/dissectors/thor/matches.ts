import { BoundedMap } from "../../analysis/bounded-map.js";
import { integers, isType } from "../../analysis/known-messages.js";
import { type MessageHandler, secondsBetween } from "../../analysis/observer.js";
import { SlotCache } from "../../analysis/slot-cache.js";
import { clockText, type Row, type SummaryPart } from "../../analysis/summary/part.js";
import type { Moment } from "../../capture/frame.js";
import { type Connection, counted, type Flow, type Message } from "../../engine/events.js";
import type { MessageType } from "../../schema/model.js";
import { BREAK_SECONDS, TickMeter } from "./tick-meter.js";

const MAX_MATCHES_KEPT = 200;
const MAX_CLIENTS_KEPT = 32;
const CLIENTS_SHOWN = 4;

export interface Client {
  readonly address: string;
  /** From its Welcome, if the capture holds that. */
  player: number | undefined;
  /** In both directions. */
  resends: number;
  roundTripMs: number | undefined;
}

export interface Match extends Moment {
  readonly host: string;
  seconds: number;
  /** The host plays too. */
  players: number;
  readonly clients: Client[];
  resends: number;
  tickHertz: number | undefined;
}

interface Seat {
  readonly match: Match;
  readonly client: Client;
  readonly meter: TickMeter;
  readonly activity: { frame: number; time: Moment["time"] };
}

/** Thor matches: a host with its clients. */
export class Matches implements SummaryPart {
  readonly key = "matches";
  readonly title = "Thor matches";
  readonly rowsShown = 3;
  readonly list: Match[] = [];
  omitted = 0;
  /** By the flow from the host. */
  private readonly seats = new Map<Flow, Seat>();
  private readonly seatAt = new SlotCache((flow: Flow): { seat?: Seat } => ({ seat: this.seats.get(flow) }));
  private readonly hosts = new BoundedMap((_: string): { latest?: Seat } => ({}));

  rows(): Row[] {
    return this.list.map(({ time, host, seconds, players, clients, resends, tickHertz }) => ({
      cells: [
        clockText(time),
        `host ${host}: ${counted(players, "player")} for ${seconds.toFixed(0)} s, ${counted(resends, "resend")}${tickHertz ? `, tick ${tickHertz.toFixed(1)} Hz` : ""}`,
      ],
      table: clients
        .slice(0, CLIENTS_SHOWN)
        .map(({ address, player, resends, roundTripMs }) => [
          player === undefined ? "player ?" : player < 0 ? "turned away" : `player ${player}`,
          address,
          counted(resends, "resend"),
          roundTripMs === undefined ? "" : `round trip ${roundTripMs.toFixed(1)} ms`,
        ]),
    }));
  }

  messages(type: MessageType): MessageHandler | undefined {
    if (isType(type, "thor", "Welcome")) {
      return (message) => {
        this.seatOf(message).client.player = integers(message.fields).player;
      };
    }
    if (!isType(type, "thor", "State")) return undefined;
    return (message) => {
      const { meter, activity } = this.seatOf(message);
      meter.add(message);
      activity.frame = message.frame;
      activity.time = message.time;
    };
  }

  connection({ flow, sent, received }: Connection): void {
    const fromHost = this.seats.has(flow) ? flow : flow.reverse;
    const seat = this.seats.get(fromHost);
    if (!seat || !sent || !received) return;
    const { match, client, meter, activity } = seat;
    match.resends += sent.resends + received.resends - client.resends;
    client.resends = sent.resends + received.resends;
    client.roundTripMs = (fromHost === flow ? sent : received).roundTripMs?.mean;
    match.seconds = Math.max(match.seconds, secondsBetween(match, activity));
    match.tickHertz ??= meter.hertz;
    this.seats.delete(fromHost);
    this.seatAt.get(fromHost).seat = undefined;
  }

  private seatOf(message: Message): Seat {
    const slot = this.seatAt.get(message.flow);
    slot.seat ??= this.join(message);
    return slot.seat;
  }

  private join(message: Message): Seat {
    const { flow, frame, time, src, dst } = message;
    const host = this.hosts.obtain(src);
    const running =
      host.latest && secondsBetween(host.latest.activity, message) < BREAK_SECONDS ? host.latest : undefined;
    const match = running?.match ?? {
      frame,
      time,
      host: src,
      seconds: 0,
      players: 1,
      clients: [],
      resends: 0,
      tickHertz: undefined,
    };
    if (!running && this.list.length < MAX_MATCHES_KEPT) this.list.push(match);
    else if (!running) this.omitted++;
    const client = { address: dst, player: undefined, resends: 0, roundTripMs: undefined };
    const isFull = integers(message.fields).player < 0;
    if (!isFull && match.clients.every(({ address }) => address !== dst)) match.players++;
    if (match.clients.length < MAX_CLIENTS_KEPT) match.clients.push(client);
    host.latest = { match, client, meter: new TickMeter(), activity: running?.activity ?? { frame, time } };
    this.seats.set(flow, host.latest);
    return host.latest;
  }
}
