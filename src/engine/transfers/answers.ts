import { isChunk, type TransferType } from "../../schema/model.js";
import type { CaptureEvent, Flow, Message, RawEvent, Transfer } from "../events.js";

/** Passes on events that are in frame order, and marks the unknown message that seems to acknowledge a whole file. */
export class AnswerInference {
  /** Flows whose next fitting message answers a whole file. */
  private readonly answering = new Map<Flow, TransferType>();

  constructor(private readonly output: (event: CaptureEvent) => void) {}

  push(event: RawEvent): void {
    if (event.kind === "flow-end") {
      this.answering.delete(event.flow);
      return;
    }
    if (event.kind === "transfer") this.transfer(event);
    else if (event.kind === "message" && this.answering.size > 0 && !event.repeat) this.message(event);
    this.output(event);
  }

  private transfer({ complete, type, flow }: Transfer): void {
    // Once a user's schema names the acknowledgement, nothing is left to infer.
    const answer = type.schema.acknowledgement?.name;
    if (complete && answer && !type.chunk.protocol.messages.some(({ name }) => name === answer))
      this.answering.set(flow.reverse, type);
  }

  private message(message: Message): void {
    const { flow, type } = message;
    if (!type.isUnknown) {
      // The next file has begun without an answer.
      if (isChunk(type)) this.answering.delete(flow.reverse);
      return;
    }
    const answer = this.answering.get(flow)?.schema.acknowledgement;
    if (!answer || Object.entries(answer.match).some(([name, value]) => message.fields[name] !== value)) return;
    message.inferred = answer.name;
    this.answering.delete(flow);
  }
}
