import { type Codec, codecOf } from "../../schema/codec.js";
import type { Protocol } from "../../schema/model.js";
import type { Emit, Flow, RawEvent } from "../events.js";
import type { Layers } from "../layers/layers.js";
import { Session } from "../layers/session.js";
import type { Standing } from "./message-search.js";
import { StreamFramer } from "./stream-framer.js";

const MAX_EARLY_EVENTS = 64;

/** What every conversation on a stream works with. */
export interface StreamSurroundings {
  readonly emit: Emit;
  /** For messages that remember values or carry another protocol. */
  readonly layers: () => Layers;
  /** A message points into the stream's buffer, and has no copy of its bytes. */
  readonly lendsBytes: boolean;
}

/** The two directions of a connection, read as one protocol. It stays silent until the port or the content shows that. */
export class StreamConversation {
  readonly codec: Codec;
  readonly session: Session;
  /** By the side that sends. One is unset once its direction has proved to be something else. */
  readonly framers: (StreamFramer | undefined)[];
  emit: Emit;
  onReject: ((side: number) => void) | undefined = undefined;
  private early: RawEvent[] | undefined = undefined;

  /** `flow` is that of side 0. */
  constructor(
    protocol: Protocol,
    flow: Flow,
    public standing: Standing,
    readonly surroundings: StreamSurroundings,
  ) {
    this.codec = codecOf(protocol);
    this.session = new Session(protocol, [flow, flow.reverse], 0);
    this.framers = [new StreamFramer(this, 0), new StreamFramer(this, 1)];
    this.emit = standing === "expected" ? surroundings.emit : (event) => this.keep(event);
  }

  get isWanted(): boolean {
    return this.standing === "expected";
  }

  /** What `side` has sent shows the protocol. What was held back from before that is passed on. */
  recognise(side: number): void {
    if (this.isWanted) return;
    this.standing = "expected";
    this.emit = this.surroundings.emit;
    for (const event of this.early ?? []) this.emit(event);
    this.early = undefined;
    const [own, other] = [this.framers[side], this.framers[1 - side]];
    if (own && other && other.firstHeldFrame < own.firstHeldFrame) other.retry();
  }

  /** This direction is certainly something else. */
  reject(side: number): void {
    this.framers[side] = undefined;
    this.onReject?.(side);
  }

  private keep(event: RawEvent): void {
    this.early ??= [];
    if (this.early.length < MAX_EARLY_EVENTS) this.early.push(event);
  }
}
