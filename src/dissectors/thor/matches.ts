import { BoundedMap } from "../../analysis/bounded-map.js";
import { integers, isType } from "../../analysis/known-messages.js";
import { type MutableMoment, secondsBetween, setMoment } from "../../analysis/moments.js";
import type { MessageHandler } from "../../analysis/observer.js";
import { clockText, type Row, type SummaryPart } from "../../analysis/summary/part.js";
import type { Moment } from "../../capture/frame.js";
import { type Connection, counted, type Flow, type Message } from "../../engine/events.js";
import type { MessageType } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { BREAK_SECONDS, carriesOn, TickMeter } from "./tick-meter.js";

const MAX_MATCHES_KEPT = 200;
const MAX_CLIENTS_KEPT = 32;
const CLIENTS_SHOWN = 4;
const MAX_PAUSE_BEFORE_WELCOME = 3;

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

/** A match in progress. The times and the tick decide whether the host's next message still belongs to it. */
interface Running {
  readonly match: Match;
  /** The host's latest message. */
  readonly last: MutableMoment;
  readonly lastState: MutableMoment;
  tick: number | undefined;
}

/** One client's connection to a match. */
interface Seat {
  readonly running: Running;
  readonly client: Client;
  readonly meter: TickMeter;
}

/** A host sends States as long as it has clients, so a Welcome after a pause starts another match. */
function continues({ tick, last, lastState }: Running, message: Message, nextTick: number | undefined): boolean {
  if (tick !== undefined && nextTick !== undefined)
    return carriesOn(tick, nextTick, secondsBetween(lastState, message));
  return Math.abs(secondsBetween(last, message)) < (tick === undefined ? BREAK_SECONDS : MAX_PAUSE_BEFORE_WELCOME);
}

/** Thor matches: a host with its clients. */
export class Matches implements SummaryPart {
  readonly key = "matches";
  readonly title = "Thor matches";
  readonly rowsShown = 3;
  readonly list: Match[] = [];
  omitted = 0;
  /** By the flow from the host. */
  private readonly seats = new BoundedMap((_: Flow): { seat?: Seat } => ({}));
  private readonly seatAt = new SlotCache((flow: Flow) => this.seats.obtain(flow));
  private readonly hosts = new BoundedMap((_: string): { latest?: Running } => ({}));

  /** The match that a flow, in either direction, belongs to by its latest Welcome, Map or State. */
  matchOf(flow: Flow): Match | undefined {
    return (this.seats.get(flow)?.seat ?? this.seats.get(flow.reverse)?.seat)?.running.match;
  }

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
    if (isType(type, "thor", "Map")) return (message) => this.seatOf(message);
    if (isType(type, "thor", "Welcome")) {
      return (message) => {
        this.seatOf(message).client.player = integers(message.fields).player;
      };
    }
    if (!isType(type, "thor", "State")) return undefined;
    return (message) => {
      const { tick } = integers(message.fields);
      const { meter, running } = this.seatOf(message, tick);
      meter.add(message);
      running.tick = tick ?? running.tick;
      setMoment(running.lastState, message);
    };
  }

  connection({ flow, sent, received }: Connection): void {
    const isFromHost = this.seats.has(flow);
    const seat = this.seats.get(isFromHost ? flow : flow.reverse)?.seat;
    if (!seat || !sent || !received) return;
    const { running, client } = seat;
    // A connection that goes on after an outage reports its totals again.
    running.match.resends += sent.resends + received.resends - client.resends;
    client.resends = sent.resends + received.resends;
    client.roundTripMs = (isFromHost ? sent : received).roundTripMs?.mean;
    settle(seat);
  }

  private seatOf(message: Message, tick?: number): Seat {
    const slot = this.seatAt.get(message.flow);
    const { seat } = slot;
    // A capture may lack the handshake of the next match, whose IDs are the same.
    if (seat?.running.tick !== undefined && tick !== undefined && !continues(seat.running, message, tick)) {
      settle(seat);
      slot.seat = undefined;
    }
    slot.seat ??= this.join(message, tick);
    setMoment(slot.seat.running.last, message);
    return slot.seat;
  }

  private join(message: Message, tick: number | undefined): Seat {
    const host = this.hosts.obtain(message.src);
    if (!host.latest || !continues(host.latest, message, tick)) host.latest = this.start(message);
    const { match } = host.latest;
    const client = { address: message.dst, player: undefined, resends: 0, roundTripMs: undefined };
    const isTurnedAway = integers(message.fields).player < 0;
    if (!isTurnedAway && match.clients.every(({ address }) => address !== client.address)) match.players++;
    if (match.clients.length < MAX_CLIENTS_KEPT) match.clients.push(client);
    return { running: host.latest, client, meter: new TickMeter() };
  }

  private start({ frame, time, src }: Message): Running {
    const match = { frame, time, host: src, seconds: 0, players: 1, clients: [], resends: 0, tickHertz: undefined };
    if (this.list.length < MAX_MATCHES_KEPT) this.list.push(match);
    else this.omitted++;
    return { match, last: { frame, time }, lastState: { frame, time }, tick: undefined };
  }
}

function settle({ running: { match, last }, meter }: Seat): void {
  match.seconds = Math.max(match.seconds, secondsBetween(match, last));
  match.tickHertz ??= meter.hertz;
}
