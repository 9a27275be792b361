import { momentOf } from "../../capture/frame.js";
import type { Age, Waiter } from "../../reassembly/clock.js";
import { type DatagramContext, emitMessage } from "../datagram/datagram.js";
import { connectionEvent, type Message } from "../events.js";
import { detach } from "../message.js";

const MAX_REQUESTS = 1024;
const MAX_TENTATIVE_PACKETS = 16;
/** Requests are repeated every 250 ms, so one that comes this long after an answered one is from a restart. */
const RESTART_SECONDS = 1;

interface Request {
  readonly first: Message;
  last: Pick<Message, "frame" | "time">;
  lastSeconds: number;
  attempts: number;
  isAnswered: boolean;
  /** No answer came in time, so its packets were given as something else. A late answer still shows the protocol. */
  isDoubted: boolean;
  /** Set while only an answer can show that this is a request. */
  tentative: { readonly arrival: Age; readonly asRequests: Message[]; readonly otherwise: Message[] } | undefined;
}

/** The requests for a connection, by the ID that their sender picked. */
export class Requests implements Waiter {
  private readonly requests = new Map<number, Request>();
  private readonly tentative = new Set<Request>();

  constructor(private readonly context: DatagramContext) {}

  get waitingSince(): number {
    return this.tentative.values().next().value?.first.frame ?? this.context.clock.frame;
  }

  /** Unless `isCertain`, the message is held until an answer comes; without one, `otherwise` stands for the packet. */
  add(id: number, message: Message, isCertain: boolean, otherwise: Message | undefined): void {
    const { clock, waiters } = this.context;
    let request = this.requests.get(id);
    const isStale =
      request?.isDoubted || (request?.isAnswered && clock.seconds - request.lastSeconds > RESTART_SECONDS);
    if (isStale && !message.repeat) request = undefined;
    if (request) message.repeat ??= "resend";
    else if (message.repeat) {
      this.emit(isCertain ? message : otherwise);
      return;
    } else {
      if (this.requests.size >= MAX_REQUESTS) this.forget((_, index) => index < MAX_REQUESTS / 4);
      const tentative = isCertain ? undefined : { arrival: clock.now(), asRequests: [], otherwise: [] };
      const first = detach(message);
      request = { first, last: first, lastSeconds: 0, attempts: 0, isAnswered: false, isDoubted: false, tentative };
      this.requests.set(id, request);
    }
    request.last = momentOf(message);
    request.lastSeconds = clock.seconds;
    if (message.repeat !== "copy") request.attempts++;
    if (!request.tentative) {
      this.emit(request.isDoubted ? otherwise : message);
      return;
    }
    if (otherwise) request.tentative.otherwise.push(detach(otherwise));
    this.tentative.add(request);
    waiters.add(this);
    if (request.tentative.asRequests.push(detach(message)) > MAX_TENTATIVE_PACKETS) this.doubt(request);
  }

  /** The first packet of the latest request with this ID. */
  find(id: number): Message | undefined {
    return this.requests.get(id)?.first;
  }

  /** Returns false if no request had this ID. */
  answer(id: number): boolean {
    const request = this.requests.get(id);
    if (!request) return false;
    request.isAnswered = true;
    if (request.tentative) this.settle(request, request.tentative.asRequests);
    return true;
  }

  expire(): void {
    const { clock } = this.context;
    for (const request of this.tentative) {
      if (request.tentative && clock.hasWaited(request.tentative.arrival, "stray")) this.doubt(request);
    }
  }

  forgetSilentSince(seconds: number): void {
    this.forget((request) => request.lastSeconds <= seconds);
  }

  private forget(isDue: (request: Request, index: number) => boolean): void {
    let index = 0;
    for (const [id, request] of this.requests) {
      if (!isDue(request, index++)) continue;
      this.requests.delete(id);
      const { first, last, attempts } = request;
      this.doubt(request);
      if (!request.isAnswered && !request.isDoubted)
        this.context.emit(connectionEvent("unanswered", first.protocol, first.flow, last, { attempts }));
    }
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
    if (this.tentative.size === 0) this.context.waiters.delete(this);
  }

  private emit(message: Message | undefined): void {
    if (message) emitMessage(this.context, message);
  }
}
