import { type Arrival, End, earliest, type Outgoing } from "../../engine/live-end.js";
import { decodeOne } from "../../engine/live-message.js";
import { encoderOf } from "../../schema/encoder.js";
import { type Fields, messageType, type Protocol } from "../../schema/model.js";
import { NetchanClient } from "../netchan/client.js";
import { DirectRoute, RelayRoute, type RelayRouteOptions, type Route } from "../netchan/route.js";
import { protocolNamed } from "../protocols.js";
import { thor } from "./schema.js";

const [RELIABLE_CHANNEL, UNRELIABLE_CHANNEL] = [0, 1];
const INPUT_INTERVAL = 0.1;
/** The longest line of chat that the game's own clients send. */
const MAX_CHAT_LENGTH = 40;
const FULL = -1;

export type Direction = (typeof thor.enums.direction)[keyof typeof thor.enums.direction];

export interface Controls {
  readonly move?: Direction;
  readonly fire?: Direction;
}

export interface ThorClientOptions {
  readonly protocols?: readonly Protocol[];
  /** Set if the address that is called is a DOSBox relay's. */
  readonly relay?: RelayRouteOptions;
  /** Seconds to wait for the host to accept, and for each part of the map; the default is 10. */
  readonly timeout?: number;
  /** Seconds to wait for any answer at all, if that is to be less. */
  readonly firstAnswerTimeout?: number;
  /** Seconds to stay after the map has come. Without it, the client stays until `leave`. */
  readonly duration?: number;
  /** The map has come, and the game begins. */
  readonly onJoined?: (player: number) => void;
  /** Takes each Thor message of the host's. */
  readonly onMessage?: (message: string, fields: Fields) => void;
}

function directionNumber(name: string): number {
  const entries = Object.entries(thor.enums.direction);
  const entry = entries.find(([, each]) => each === name.toLowerCase());
  if (!entry)
    throw new RangeError(
      `${JSON.stringify(name)} is no direction; there are ${entries.map(([, each]) => each).join(", ")}`,
    );
  return Number(entry[0]);
}

/** A player of Thor: it joins a host, takes the map, chats, and sends inputs. */
export class ThorClientEnd extends End {
  /** It timed out before any host or relay had answered. */
  heardNothing = false;
  private readonly game: Protocol;
  private readonly route: Route;
  private readonly link: NetchanClient;
  private readonly transmit = ({ bytes, to }: Outgoing): void => this.send(bytes, to);
  /** Chat waits until the map has come, because the host cannot send it on while the map fills its send window. */
  private readonly lines: string[] = [];
  private controls: Required<Controls> = { move: "none", fire: "none" };
  private player: number | undefined = undefined;
  /** When it started, or last had a message from the host. */
  private progressAt = 0;
  private joinedAt: number | undefined = undefined;
  private nextInput = Number.NEGATIVE_INFINITY;
  private isLeaving = false;

  constructor(private readonly options: ThorClientOptions = {}) {
    const { protocols, relay } = options;
    const route = relay ? new RelayRoute(relay, protocols) : new DirectRoute(protocols);
    super(route.protocol);
    this.route = route;
    this.game = protocolNamed("thor", protocols);
    this.link = new NetchanClient(protocols);
  }

  /** A host or a relay has answered. */
  private get isAnswered(): boolean {
    return this.link.hostId !== undefined || (this.route instanceof RelayRoute && this.route.isRegistered);
  }

  /** Throws a RangeError for a line that the game cannot carry. */
  say(text: string): void {
    if (text.length > MAX_CHAT_LENGTH)
      throw new RangeError(`a line of chat has at most ${MAX_CHAT_LENGTH} characters, and this has ${text.length}`);
    this.encode("Chat", { text });
    this.lines.push(text);
    this.requestPoll();
  }

  /** A direction holds until it is set again; "none" lets go. */
  steer({ move = this.controls.move, fire = this.controls.fire }: Controls): void {
    for (const direction of [move, fire]) directionNumber(direction);
    this.controls = { move, fire };
    this.nextInput = Number.NEGATIVE_INFINITY;
    this.requestPoll();
  }

  /** Finishes once the map has come, and the host has all the chat. */
  leave(): void {
    this.isLeaving = true;
    this.requestPoll();
  }

  override open(now: number): void {
    this.progressAt = now;
  }

  receive(arrival: Arrival, now: number): void {
    const packet = this.route.unwrap(arrival, this.transmit);
    const payloads = packet ? this.link.receive(packet, now) : [];
    if (this.link.hostId !== undefined) this.route.settle();
    for (const payload of payloads) this.hear(payload, now);
  }

  override stop(): void {
    this.depart(
      this.joinedAt === undefined ? `had not ${this.isAnswered ? "sent the map" : "answered"} yet` : undefined,
    );
  }

  protected override advance(now: number): number | undefined {
    const deadline = this.checkProgress(now);
    const retryAt = this.route.prepare(now, this.transmit);
    if (retryAt !== undefined) return earliest(retryAt, deadline);
    const nextMove = this.play(now);
    const { packets, wakeAt } = this.link.poll(now);
    for (const packet of packets) this.transmit(this.route.wrap(packet));
    if (this.link.problem) this.finish({ problem: this.link.problem });
    else if (this.isLeaving && this.joinedAt !== undefined && this.link.isFlushed) this.depart(undefined);
    return earliest(deadline, nextMove, wakeAt);
  }

  /** Gives up on a host that does not accept, or does not go on with the map. Returns when it would. */
  private checkProgress(now: number): number | undefined {
    if (this.joinedAt !== undefined) return undefined;
    const { timeout = 10, firstAnswerTimeout = timeout } = this.options;
    const seconds = this.isAnswered ? timeout : firstAnswerTimeout;
    if (now < this.progressAt + seconds) return this.progressAt + seconds;
    this.heardNothing = !this.isAnswered;
    this.depart(`timed out after ${seconds} s: ${this.silence()}`);
    return undefined;
  }

  private silence(): string {
    if (this.link.hostId !== undefined) return "it accepted the connection, but did not send the map";
    if (!this.options.relay) return "no Thor host answered";
    return this.isAnswered ? "no Thor host answered on the relay" : "no relay answered";
  }

  /** Returns when there is more to do. */
  private play(now: number): number | undefined {
    if (this.joinedAt === undefined) return undefined;
    for (const text of this.lines.splice(0))
      this.link.write(RELIABLE_CHANNEL, this.encode("Chat", { player: this.player, text }), true);
    if (now >= this.nextInput) {
      const { move, fire } = this.controls;
      const input = this.encode("Input", { move: directionNumber(move), fire: directionNumber(fire) });
      this.link.write(UNRELIABLE_CHANNEL, input, false);
      this.nextInput = now + INPUT_INTERVAL;
    }
    this.isLeaving ||= now >= this.joinedAt + (this.options.duration ?? Number.POSITIVE_INFINITY);
    return this.nextInput;
  }

  private hear(payload: Uint8Array, now: number): void {
    const { type, fields } = decodeOne(this.game, payload) ?? {};
    if (!type || !fields) return;
    this.progressAt = now;
    this.options.onMessage?.(type.name, fields);
    if (type.name === "Welcome" && fields.player === FULL) this.depart("has no room: the game is full");
    else if (type.name === "Welcome") this.player = fields.player as number;
    else if (type.name === "MapEnd" && this.player !== undefined && this.joinedAt === undefined) {
      this.joinedAt = now;
      this.options.onJoined?.(this.player);
    }
  }

  private depart(problem: string | undefined): void {
    for (const packet of this.link.farewell()) this.transmit(this.route.wrap(packet));
    this.finish({ problem });
  }

  private encode(message: string, fields: Fields): Uint8Array {
    return encoderOf(messageType(this.game, message))(fields);
  }
}
