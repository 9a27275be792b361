import { type Moment, momentOf } from "../../capture/frame.js";
import type { Endpoint } from "../../net/address.js";
import type { Age, Waiter } from "../../reassembly/clock.js";
import type { Protocol } from "../../schema/model.js";
import { connectionEvent, type Message } from "../events.js";
import { emitMessage, type Surroundings } from "../layers/datagram.js";
import { detach } from "../message.js";

const MAX_REQUESTS = 1024;
const MAX_TENTATIVE_PACKETS = 16;
/** Requests are repeated within a second, so one that comes longer after an answered one is from a restart. */
const RESTART_SECONDS = 1;

interface Request {
  /** The ID that its sender picked, if the protocol has IDs. Several senders can pick the same. */
  readonly id: number | undefined;
  readonly first: Message;
  last: Moment;
  lastSeconds: number;
  attempts: number;
  isAnswered: boolean;
  /** No answer came in time, so its packets were given as something else. A late answer still shows the protocol. */
  isDoubted: boolean;
  /** Set while only an answer can show that this is a request. */
  tentative: { readonly arrival: Age; readonly asRequests: Message[]; readonly otherwise: Message[] } | undefined;
}

const keyOf = (protocol: string, { text }: Endpoint): string => `${protocol} ${text}`;

/** The latest request for a connection from each end. A request can be a broadcast, so only its sender names it. */
export class Requests implements Waiter {
  private readonly requests = new Map<string, Request>();
  private readonly tentative = new Set<Request>();

  constructor(private readonly surroundings: Surroundings) {}

  get isEmpty(): boolean {
    return this.requests.size === 0;
  }

  get waitingSince(): number {
    return this.tentative.values().next().value?.first.frame ?? this.surroundings.clock.frame;
  }

  /**
   * Unless `isCertain`, the message is held until an answer comes; without one, `otherwise` stands for the packet.
   * Returns false for one that has come before.
   */
  add(id: number | undefined, message: Message, isCertain: boolean, otherwise: Message | undefined): boolean {
    const { clock, waiters } = this.surroundings;
    const key = keyOf(message.protocol, message.flow.src);
    let request = this.requests.get(key);
    if (request && !message.repeat && this.isSuperseded(request, id, message)) request = this.forget(key, request);
    const isNew = !request && !message.repeat;
    if (request) message.repeat ??= "resend";
    else if (message.repeat) {
      this.emit(isCertain ? message : otherwise);
      return false;
    } else {
      if (this.requests.size >= MAX_REQUESTS)
        for (const old of [...this.requests].slice(0, MAX_REQUESTS / 4)) this.forget(...old);
      const tentative = isCertain ? undefined : { arrival: clock.now(), asRequests: [], otherwise: [] };
      const first = detach(message);
      request = { id, first, last: first, lastSeconds: 0, attempts: 0, isAnswered: false, isDoubted: false, tentative };
      this.requests.set(key, request);
    }
    request.last = momentOf(message);
    request.lastSeconds = clock.seconds;
    if (message.repeat !== "copy") request.attempts++;
    if (request.tentative) {
      if (otherwise) request.tentative.otherwise.push(detach(otherwise));
      this.tentative.add(request);
      waiters.add(this);
      if (request.tentative.asRequests.push(detach(message)) > MAX_TENTATIVE_PACKETS) this.doubt(request);
    } else this.emit(request.isDoubted ? otherwise : message);
    return isNew;
  }

  /** Whether a request with this ID has come from some end with this port. */
  isAwaitedAt({ name }: Protocol, port: number, id: number | undefined): boolean {
    for (const request of this.requests.values()) {
      if (request.first.flow.src.port === port && request.first.protocol === name && (id ?? request.id) === request.id)
        return true;
    }
    return false;
  }

  /** Returns the first packet of the request that is answered, if there is one. */
  answer({ name }: Protocol, requester: Endpoint, id: number | undefined): Message | undefined {
    const request = this.requests.get(keyOf(name, requester)) ?? this.fromUnknownAddress(name, requester, id);
    if (!request || (id ?? request.id) !== (request.id ?? id)) return undefined;
    request.isAnswered = true;
    if (request.tentative) this.settle(request, request.tentative.asRequests);
    return request.first;
  }

  expire(): void {
    const { clock } = this.surroundings;
    for (const request of this.tentative) {
      if (request.tentative && clock.hasWaited(request.tentative.arrival, "stray")) this.doubt(request);
    }
  }

  forgetSilentSince(seconds: number): void {
    for (const [key, request] of this.requests) if (request.lastSeconds <= seconds) this.forget(key, request);
  }

  /** A node that does not know its network yet sends without one, and may be answered with it. */
  private fromUnknownAddress(protocol: string, { host, port }: Endpoint, id: number | undefined): Request | undefined {
    return [...this.requests.values()].find(
      ({ first, id: own }) =>
        first.flow.src.host === host && first.flow.src.port === port && first.protocol === protocol && own === id,
    );
  }

  private isSuperseded(
    { id: known, first, isDoubted, isAnswered, lastSeconds }: Request,
    id: number | undefined,
    message: Message,
  ): boolean {
    const isLate = isAnswered && this.surroundings.clock.seconds - lastSeconds > RESTART_SECONDS;
    return known !== id || isDoubted || isLate || (isAnswered && first.dst !== message.dst && id === undefined);
  }

  private forget(key: string, request: Request): undefined {
    const { first, last, attempts } = request;
    this.requests.delete(key);
    this.doubt(request);
    if (!request.isAnswered && !request.isDoubted)
      this.surroundings.emit(connectionEvent("unanswered", first.protocol, first.flow, last, { attempts }));
  }

  private doubt(request: Request): void {
    if (!request.tentative) return;
    request.isDoubted = true;
    this.settle(request, request.tentative.otherwise);
  }

  private settle(request: Request, messages: readonly Message[]): void {
    request.tentative = undefined;
    for (const message of messages) this.emit(message);
    this.tentative.delete(request);
    if (this.tentative.size === 0) this.surroundings.waiters.delete(this);
  }

  private emit(message: Message | undefined): void {
    if (message) emitMessage(this.surroundings, message);
  }
}
