import type { Owner } from "../../engine/capture-decoder.js";
import type { CaptureEvent, Flow } from "../../engine/events.js";
import type { Packet } from "../../net/packet.js";
import { isChunk } from "../../schema/model.js";
import type { Filter } from "../filter/filter.js";
import { SlotCache } from "../slot-cache.js";

/** Frames remembered while it is not known whose they are, for each conversation and in all. */
const MAX_UNDECIDED_FRAMES = 1024;
const MAX_UNDECIDED = 16_384;
/** How many frames back a filtered message or file may have begun. */
const HISTORY = 1 << 16;
const MESSAGE_HISTORY = 4096;
/** How far a file's first segment may have overtaken the message before it. */
const REORDERING = 8;

/** Decides which frames go into a report: those of our protocols or, with a filter, those behind what it matches. */
export class FrameChoice {
  readonly frames = new Set<number>();
  messages = 0;
  /** The frames of the findings and the incomplete files that the filter matches. */
  readonly faults: number[] = [];
  /** A frame's events come before its owner is known, so their spans of frames wait here. */
  private readonly spans: [from: number, to: number][] = [];
  private readonly undecided = new Map<Owner, number[]>();
  private readonly owners = new Array<Owner | undefined>(HISTORY);
  private readonly numbers = new Array<number>(HISTORY);
  /** The frames of each flow's last message, and of the one before its unfinished file. */
  private readonly lastMessages = new SlotCache((_: Flow): { frame: number; beforeFile?: number } => ({ frame: 0 }));

  constructor(private readonly filter: Filter | undefined) {}

  readonly onPacket = ({ frame, bytes, fragmentFrames }: Packet, owner: Owner): void => {
    for (const number of bytes === frame.bytes ? [frame.frame] : fragmentFrames) {
      if (this.filter) {
        this.owners[number % HISTORY] = owner;
        this.numbers[number % HISTORY] = number;
      } else if (owner.isWanted) this.frames.add(number);
      else this.remember(owner, number);
    }
    this.addSpans();
  };

  onEvent(event: CaptureEvent): void {
    if (event.kind === "frame" || !event.flow) return;
    const last = this.lastMessages.get(event.flow);
    const { frame: since, beforeFile = 0 } = last;
    if (event.kind === "transfer") last.beforeFile = undefined;
    else if (event.kind === "message") {
      if (isChunk(event.type)) last.beforeFile ??= since;
      last.frame = event.frame;
    }
    const isMatch = !this.filter || this.filter(event);
    if (isMatch && event.kind === "message") this.messages++;
    if (!this.filter) return;
    // A netchan handshake is what shows the protocol on another socket.
    const isHandshake =
      event.kind === "message" && event.type.protocol.record && event.message !== event.type.protocol.schema.link?.data;
    if (!isMatch && !isHandshake) return;
    if (event.kind === "transfer")
      this.spans.push([
        Math.max(Math.min(beforeFile, event.first.frame - REORDERING), event.frame - HISTORY + 1),
        event.frame,
      ]);
    else if (event.kind === "message")
      this.spans.push([
        Math.max(event.flow.transport === "tcp" ? since : since + 1, event.frame - MESSAGE_HISTORY),
        event.frame,
      ]);
    else this.spans.push([event.frame - 2, event.frame]);
    if (event.kind === "finding" || (event.kind === "transfer" && !event.complete)) this.faults.push(event.frame);
  }

  /** Takes in the frames of the conversations that have been recognised by now. */
  settle(): void {
    this.addSpans();
    for (const [owner, frames] of this.undecided) {
      if (!owner.isWanted) continue;
      for (const frame of frames) this.frames.add(frame);
      this.undecided.delete(owner);
    }
  }

  private remember(owner: Owner, frame: number): void {
    const frames = this.undecided.get(owner);
    if (frames) {
      if (frames.push(frame) > MAX_UNDECIDED_FRAMES) frames.shift();
      return;
    }
    if (this.undecided.size >= MAX_UNDECIDED) {
      this.settle();
      for (const old of [...this.undecided.keys()].slice(0, MAX_UNDECIDED / 2)) this.undecided.delete(old);
    }
    this.undecided.set(owner, [frame]);
  }

  private ownerOf(frame: number): Owner | undefined {
    return this.numbers[frame % HISTORY] === frame ? this.owners[frame % HISTORY] : undefined;
  }

  /** Adds the frames in each span that belong to the same conversation as its last. */
  private addSpans(): void {
    for (let span = this.spans.pop(); span; span = this.spans.pop()) {
      const [from, to] = span;
      const owner = this.ownerOf(to);
      for (let frame = Math.max(1, Math.min(from, to)); owner && frame <= to; frame++) {
        if (this.ownerOf(frame) === owner) this.frames.add(frame);
      }
    }
  }
}
