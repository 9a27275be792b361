import type { Owner } from "../../engine/capture-decoder.js";
import type { Packet } from "../../net/packet.js";

/** How many frames are remembered. */
const LENGTH = 1 << 16;
/** How many frames after a packet its acknowledgement may come. */
export const MAX_ANSWER_DISTANCE = 1024;

/** The frames that a packet came in: one, or its IP fragments. */
export function framesOf({ frame, bytes, fragmentFrames }: Packet): readonly number[] {
  return bytes === frame.bytes ? [frame.frame] : fragmentFrames;
}

/** Differs between the two directions of a conversation. */
function senderOf({ view, addressSize, sourceAt, sourcePort, tap }: Packet): number {
  return addressSize === 0 ? tap : view.getInt32(sourceAt + addressSize - 4) ^ (sourcePort << 16);
}

/** Which frames to take from a conversation, going back from `last`. */
export interface Span {
  readonly first: number;
  readonly last: number;
  /** Only those with a payload, from the sender of the last. */
  readonly isOneWay?: boolean;
  /** At most so many packets. */
  readonly limit?: number;
  /** Also the next packet from the other end, which acknowledges the last. */
  readonly hasAnswer?: boolean;
}

/** Knows the conversation and the sender of the latest frames. */
export class FrameHistory {
  /** Conversations are numbered in the order of their first packets, so every reading numbers them alike. */
  private readonly owners = new WeakMap<Owner, { readonly id: number; lastFrame: number }>();
  private count = 0;
  // Rings, indexed by frame number.
  private readonly numbers = new Float64Array(LENGTH);
  private readonly previous = new Float64Array(LENGTH);
  private readonly conversations = new Uint32Array(LENGTH);
  private readonly senders = new Int32Array(LENGTH);
  private readonly hasPayload = new Uint8Array(LENGTH);
  private readonly fragments = new Array<readonly number[] | undefined>(LENGTH);

  /** Returns the number of the packet's conversation. */
  add(packet: Packet, owner: Owner): number {
    let conversation = this.owners.get(owner);
    if (!conversation) {
      conversation = { id: ++this.count, lastFrame: 0 };
      this.owners.set(owner, conversation);
    }
    const { frame, bytes } = packet.frame;
    const slot = frame % LENGTH;
    this.numbers[slot] = frame;
    this.previous[slot] = conversation.lastFrame;
    this.conversations[slot] = conversation.id;
    this.senders[slot] = senderOf(packet);
    this.hasPayload[slot] = Number(packet.start < packet.end);
    this.fragments[slot] = packet.bytes === bytes ? undefined : packet.fragmentFrames;
    conversation.lastFrame = frame;
    return conversation.id;
  }

  /** Undefined for a frame that is forgotten, or that belongs to none. */
  conversationOf(frame: number): number | undefined {
    return this.knows(frame) ? this.conversations[frame % LENGTH] : undefined;
  }

  framesIn({ first, last, isOneWay, hasAnswer, limit = LENGTH }: Span): number[] {
    if (!this.knows(last)) return [];
    const frames = hasAnswer ? this.answerTo(last) : [];
    const sender = this.senders[last % LENGTH];
    for (let frame = last, left = limit; this.knows(frame) && left > 0; frame = this.previous[frame % LENGTH], left--) {
      const slot = frame % LENGTH;
      if (frame < Math.min(first, last)) break;
      if (isOneWay && frame !== last && (this.senders[slot] !== sender || !this.hasPayload[slot])) continue;
      frames.push(frame, ...(this.fragments[slot] ?? []));
    }
    return frames;
  }

  private answerTo(frame: number): number[] {
    const [conversation, sender] = [this.conversations[frame % LENGTH], this.senders[frame % LENGTH]];
    for (let next = frame + 1; next <= frame + MAX_ANSWER_DISTANCE; next++)
      if (this.conversationOf(next) === conversation && this.senders[next % LENGTH] !== sender) return [next];
    return [];
  }

  private knows(frame: number): boolean {
    return frame > 0 && this.numbers[frame % LENGTH] === frame;
  }
}
