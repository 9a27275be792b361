import type { Owner } from "../../engine/capture-decoder.js";
import type { CaptureEvent, Flow } from "../../engine/events.js";
import type { Packet } from "../../net/packet.js";
import { isChunk, type MessageType } from "../../schema/model.js";
import type { Selection } from "../selection.js";
import { Fingerprints } from "./fingerprints.js";
import { FrameHistory, framesOf, type Span } from "./frame-history.js";
import { FrameSet } from "./frame-set.js";
import { GameFrames } from "./game-frames.js";

/** The packets of a TCP handshake. */
const HANDSHAKE = 3;
const MAX_MESSAGE_PACKETS = 4096;
const MAX_OPENING_FRAMES = 256;

/** The frames of one direction that a later chosen message may need in order to be decoded. */
class FlowNotes {
  lastMessage = 0;
  /** The frame of the message before an unfinished file. */
  beforeFile: number | undefined = undefined;
  /** The frames of its handshake, and of its first message of each kind. Those tend to set how the rest is read. */
  readonly opening: number[] = [];
  readonly kinds = new Set<MessageType | string>();
}

/** Watches a first reading, and gathers the frames behind what a selection matches. */
export class FrameChoice {
  /** The frames that hold the chosen messages. */
  readonly frames: FrameSet;
  /**
   * Frames that are added if the chosen ones do not decode alone: each conversation's opening, and the frames in both
   * directions just before each chosen message.
   */
  readonly context = new FrameSet();
  /** The conversations that they belong to, by FrameHistory's numbers. */
  readonly conversations = new Set<number>();
  readonly game = new GameFrames();
  readonly fingerprints = new Fingerprints();
  messages = 0;
  files = 0;
  private readonly history = new FrameHistory();
  /** Frames that match, of conversations that were not yet recognised. */
  private readonly matching = new FrameSet();
  private readonly flows = new WeakMap<Flow, FlowNotes>();
  /**
   * The decoder gives a frame's events before it calls `onPacket`, so work that needs the frame in `history` waits
   * here.
   */
  private readonly pending: (() => void)[] = [];

  constructor(readonly selection: Selection) {
    this.frames = selection.filter ? new FrameSet() : this.game.frames;
  }

  readonly onPacket = (packet: Packet, owner: Owner): void => {
    const { filter, isAboutFrames } = this.selection;
    const frames = framesOf(packet);
    for (const frame of frames) this.game.add(frame, owner);
    if (!filter) return;
    // This brings in the frames without a message, such as acknowledgements and resends.
    if (isAboutFrames && filter(packet.frame)) (owner.isWanted ? this.frames : this.matching).addAll(frames);
    this.history.add(packet, owner);
    this.runPending();
  };

  onEvent(event: CaptureEvent): void {
    if (event.kind === "frame" || !event.flow) return;
    const { filter } = this.selection;
    const isChosen = !filter || filter(event);
    if (isChosen && event.kind === "message") this.messages++;
    if (isChosen && event.kind === "transfer") this.files++;
    if (!filter) return;

    const notes = this.notesOf(event.flow);
    if (isChosen) {
      const [own, around] = spansOf(event, notes);
      this.fingerprints.add(event);
      const reverse = this.notesOf(event.flow.reverse);
      this.pending.push(() => this.choose(own, around, [notes, reverse]));
    }
    const kind = event.kind === "message" ? event.type : event.kind;
    if ((event.kind === "message" || event.kind === "connection") && !notes.kinds.has(kind)) {
      const [own] = spansOf(event, notes);
      notes.kinds.add(kind);
      this.pending.push(() => notes.opening.push(...this.history.framesIn({ ...own, limit: MAX_OPENING_FRAMES })));
    }
    if (event.kind === "transfer") notes.beforeFile = undefined;
    if (event.kind !== "message") return;
    if (isChunk(event.type)) notes.beforeFile ??= notes.lastMessage;
    notes.lastMessage = event.frame;
  }

  /** Ends the first reading. */
  settle(): void {
    this.runPending();
    this.game.settle();
    for (const frame of this.matching) if (this.game.frames.has(frame)) this.frames.add(frame);
  }

  private choose(own: Span, around: Span, flows: readonly FlowNotes[]): void {
    const { history, context } = this;
    this.frames.addAll(history.framesIn(own));
    context.addAll(history.framesIn(around));
    for (const { opening } of flows) context.addAll(opening.splice(0));
    const conversation = history.conversationOf(own.last);
    if (conversation !== undefined) this.conversations.add(conversation);
  }

  private runPending(): void {
    if (this.pending.length) for (const work of this.pending.splice(0)) work();
  }

  private notesOf(flow: Flow): FlowNotes {
    let notes = this.flows.get(flow);
    if (!notes) {
      notes = new FlowNotes();
      this.flows.set(flow, notes);
    }
    return notes;
  }
}

/** The frames that most likely hold an event, and a wider span around them. */
function spansOf(event: CaptureEvent, { lastMessage, beforeFile }: FlowNotes): [own: Span, around: Span] {
  const last = event.frame;
  if (event.kind === "transfer") {
    // A file comes with its acknowledgements, which show what the receiver got.
    const before = Math.min(beforeFile ?? lastMessage, event.first.frame - 1);
    return [
      { first: before + 1, last, hasAnswer: true },
      { first: before, last },
    ];
  }
  const around = { first: lastMessage, last, limit: MAX_MESSAGE_PACKETS };
  if (event.kind !== "message") return [{ first: 0, last, limit: HANDSHAKE }, around];
  const first = event.flow.transport === "tcp" ? lastMessage + 1 : last;
  return [{ first, last, isOneWay: true, limit: MAX_MESSAGE_PACKETS }, around];
}
