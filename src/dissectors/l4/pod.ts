import type { Transfer } from "../../engine/events.js";
import { type Arrival, type Closing, End } from "../../engine/live-end.js";
import type { Fields, Protocol } from "../../schema/model.js";
import { L4Messages } from "./messages.js";

export interface PodOptions {
  readonly protocols?: readonly Protocol[];
  /** Fields for every StateResponse, in place of those of a real pod that waits for a mission. */
  readonly state?: Fields;
  /** Fields that change once the pod has acknowledged an egg. */
  readonly stateAfterEgg?: Fields;
  /** Takes each whole egg. It is acknowledged only if this gives true, or a promise of true. */
  readonly onEgg?: (egg: Transfer) => boolean | Promise<boolean>;
}

/** The pod's side of a connection from a console: it answers polls, and acknowledges eggs. */
export class PodEnd extends End {
  private readonly messages: L4Messages;
  private state: Fields | undefined;
  private eggsBeingSaved = 0;
  private eggsToAcknowledge = 0;
  private hasConsoleClosed = false;

  constructor(private readonly options: PodOptions = {}) {
    const messages = new L4Messages(options.protocols);
    super(messages.protocol);
    this.messages = messages;
    this.state = options.state;
  }

  receive({ events }: Arrival, now: number): void {
    const { messages } = this;
    for (const event of events) {
      if (event.kind === "message" && event.type === messages.query)
        this.send(messages.encode(messages.response, now, this.state));
      else if (event.kind === "transfer" && event.complete) void this.take(event);
    }
  }

  override peerLeft(closing: Closing): void {
    this.hasConsoleClosed = true;
    if (closing === "reset") this.finish();
  }

  protected override advance(now: number): undefined {
    for (; this.eggsToAcknowledge > 0; this.eggsToAcknowledge--) {
      this.send(this.messages.acknowledgement(now));
      this.state = { ...this.state, ...this.options.stateAfterEgg };
    }
    if (this.hasConsoleClosed && this.eggsBeingSaved === 0) this.finish();
  }

  private async take(egg: Transfer): Promise<void> {
    this.eggsBeingSaved++;
    if (await (this.options.onEgg?.(egg) ?? true)) this.eggsToAcknowledge++;
    this.eggsBeingSaved--;
    this.requestPoll();
  }
}
