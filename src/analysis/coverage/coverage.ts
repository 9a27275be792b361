import { momentOf } from "../../capture/frame.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import type { Flow, Message } from "../../engine/events.js";
import type { UndecodedConversation } from "../../engine/undecoded.js";
import { isUnreadLink } from "../../net/link-names.js";
import { codecOf } from "../../schema/codec.js";
import type { MessageType } from "../../schema/model.js";
import { BoundedMap } from "../bounded-map.js";
import { conversationKey, type MessageHandler, type Observer } from "../observer.js";

/** The kinds of frame in `CaptureFacts.traffic` that are read. A fragment is read with the rest of its packet. */
const IS_READ = /^(TCP|UDP|IPX|ARP|IPv. fragment)$/;

/** A conversation that no schema covers, on TCP, on UDP or inside a carrier. */
export interface UnreadConversation extends Omit<UndecodedConversation, "transport"> {
  readonly transport: Flow["transport"];
}

export type FrameCount = readonly [what: string, frames: number];

/** What was read of a capture, and what was not. */
export interface Coverage {
  readonly frames: number;
  /** `unknown` counts those of the messages that are of no type in the schema. */
  readonly protocols: readonly { readonly name: string; readonly messages: number; readonly unknown: number }[];
  /** The busiest first. */
  readonly conversations: readonly UnreadConversation[];
  /** The frames of conversations that were too many to list. */
  readonly unlistedFrames: number;
  readonly unreadLinks: readonly FrameCount[];
  /** Neither TCP nor UDP: ICMP, a switch's announcements, damaged headers. */
  readonly otherTraffic: readonly FrameCount[];
}

export const NOTHING_READ: Coverage = {
  frames: 0,
  protocols: [],
  conversations: [],
  unlistedFrames: 0,
  unreadLinks: [],
  otherTraffic: [],
};

/** Whether such a message is only a carrier's header around a payload that no protocol took. */
export function isUnclaimedPayload({ isUnknown, protocol }: MessageType): boolean {
  return isUnknown && protocol.schema.addressing !== undefined;
}

export class CoverageMeter implements Observer {
  private readonly protocols = new Map<string, { name: string; messages: number; unknown: number }>();
  private readonly carried = new BoundedMap((flow: Flow, first: Message) => ({
    transport: flow.transport,
    client: first.flow.src,
    server: first.flow.dst,
    first: momentOf(first),
    frames: 0,
    payloadBytes: 0,
  }));
  private carriedFrames = 0;

  messages(type: MessageType): MessageHandler {
    if (isUnclaimedPayload(type)) return (message) => this.countCarried(message);
    const { name } = type.protocol;
    const tally = this.protocols.get(name) ?? { name, messages: 0, unknown: 0 };
    this.protocols.set(name, tally);
    const unknown = type.isUnknown ? 1 : 0;
    return ({ inferred }) => {
      tally.messages++;
      if (!inferred) tally.unknown += unknown;
    };
  }

  coverageOf({ traffic, undecoded }: CaptureFacts): Coverage {
    const conversations = [...undecoded.conversations, ...this.carried.values()].sort((a, b) => b.frames - a.frames);
    const unread = traffic.filter(([what]) => !IS_READ.test(what));
    return {
      frames: traffic.reduce((sum, [, frames]) => sum + frames, 0),
      protocols: [...this.protocols.values()].sort((a, b) => b.messages - a.messages),
      conversations,
      unlistedFrames: conversations.reduce((left, { frames }) => left - frames, undecoded.frames + this.carriedFrames),
      unreadLinks: unread.filter(([what]) => isUnreadLink(what)),
      otherTraffic: unread.filter(([what]) => !isUnreadLink(what)),
    };
  }

  private countCarried(message: Message): void {
    const conversation = this.carried.obtain(conversationKey(message.flow), message);
    conversation.frames++;
    conversation.payloadBytes += message.end - message.start - codecOf(message.type.protocol).headerSize;
    this.carriedFrames++;
  }
}
