import { momentOf } from "../../capture/frame.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import type { Flow, Message } from "../../engine/events.js";
import type { UndecodedConversation } from "../../engine/undecoded.js";
import { isUnreadLink } from "../../net/link-names.js";
import type { MessageType } from "../../schema/model.js";
import { BoundedMap } from "../bounded-map.js";
import { conversationKey, type MessageHandler, type Observer } from "../observer.js";

/** The kinds of frame in `CaptureFacts.traffic` that are read. A fragment is read with the rest of its packet. */
const IS_READ = /^(TCP|UDP|IPX|ARP|IPv. fragment)$/;

/** A conversation that no schema covers, on TCP, on UDP or inside a carrier. */
export interface UnreadConversation extends Omit<UndecodedConversation, "transport"> {
  readonly transport: Flow["transport"];
}

export interface ProtocolCount {
  readonly name: string;
  messages: number;
  /** Of those: the ones of no type in the schema, and the ones that carry a payload that no protocol took. */
  unknown: number;
  unreadPayloads: number;
}

export type FrameCount = readonly [what: string, frames: number];

/** What was read of a capture, and what was not. */
export interface Coverage {
  readonly frames: number;
  readonly protocols: readonly Readonly<ProtocolCount>[];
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

/** Whether a message of this type, where it is shown, is a carrier around a payload that no protocol took. */
function holdsUnreadPayload({ payload }: MessageType): boolean {
  return payload !== undefined && payload.as !== "items";
}

function isJoined(type: MessageType): boolean {
  return type.protocol.types.some(({ fragments }) => fragments?.whole === type);
}

export class CoverageMeter implements Observer {
  private readonly protocols = new Map<string, ProtocolCount>();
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
    const isCarrier = holdsUnreadPayload(type);
    // A carrier with addresses of its own has conversations, as UDP has.
    if (isCarrier && type.protocol.schema.addressing) return (message) => this.countCarried(message);
    const { name } = type.protocol;
    const tally = this.protocols.get(name) ?? { name, messages: 0, unknown: 0, unreadPayloads: 0 };
    this.protocols.set(name, tally);
    const unknown = type.isUnknown && !isCarrier ? 1 : 0;
    // What fragments are joined into has been counted piece by piece.
    const unreadPayloads = isCarrier && !isJoined(type) ? 1 : 0;
    return ({ inferred }) => {
      tally.messages++;
      tally.unreadPayloads += unreadPayloads;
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
    conversation.payloadBytes += message.end - message.start - message.type.protocol.headerSize;
    this.carriedFrames++;
  }
}
