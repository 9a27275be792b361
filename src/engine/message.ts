import type { Moment } from "../capture/frame.js";
import { copyOf } from "../reassembly/byte-pool.js";
import { checkerOf } from "../schema/codec.js";
import { bodyEnd, outcome } from "../schema/js/runtime.js";
import type { Context, Fields, MessageType } from "../schema/model.js";
import { decoderOf } from "../schema/reader.js";
import { buildTree, fieldsOf } from "../schema/tree.js";
import { counted, type Flow, type Layer, type Message } from "./events.js";

/** Most views never ask for all of a message's fields, so those are built only when one does. */
class LazyMessage implements Message {
  readonly kind = "message";
  readonly frame: number;
  readonly time: Moment["time"];
  readonly src: string;
  readonly dst: string;
  readonly protocol: string;
  readonly message: string;
  malformed: string | undefined = undefined;
  hasBadChecksum = false;
  inferred: string | undefined;
  claimedEnd: number;
  lostBefore: number;
  carrier: Layer | undefined = undefined;
  hop: Flow | undefined = undefined;
  repeat: Message["repeat"] = undefined;
  private decoded: Fields | undefined = undefined;

  constructor(
    readonly type: MessageType,
    readonly flow: Flow,
    moment: Moment,
    readonly bytes: Uint8Array,
    readonly start: number,
    readonly end: number,
    readonly context: Context,
    readonly missing: number,
  ) {
    this.frame = moment.frame;
    this.time = moment.time;
    this.src = flow.src.text;
    this.dst = flow.dst.text;
    this.protocol = type.protocol.name;
    this.message = type.name;
    this.inferred = type.isInferred ? type.name : undefined;
    this.claimedEnd = end;
    this.lostBefore = flow.lostBytes;
  }

  get fields(): Fields {
    const { type, bytes, start, end, context, missing } = this;
    this.decoded ??= decoderOf(type)(bytes, start, end, context, missing) ?? fieldsOf(buildTree(this).nodes);
    return this.decoded;
  }
}

/** Reads `bytes[start .. end]` as far as it goes. The capture lacks the last `missing` bytes of the message. */
export function readMessage(
  type: MessageType,
  flow: Flow,
  moment: Moment,
  bytes: Uint8Array,
  start: number,
  end: number,
  context: Context,
  missing = 0,
): Message {
  const message = new LazyMessage(type, flow, moment, bytes, start, end, context, missing);
  if (checkerOf(type)(bytes, start, end, context, missing) === undefined) {
    const { problem, unclaimed } = buildTree(message);
    message.malformed = problem;
    message.claimedEnd = start + unclaimed[0];
  } else {
    if (outcome.end < end && outcome.end < bodyEnd(type.protocol, bytes, start, end, missing))
      message.claimedEnd = outcome.end;
    message.malformed = outcome.badChecksum;
    message.hasBadChecksum = outcome.badChecksum !== undefined;
  }
  if (missing > 0) message.malformed = `cut off after ${end - start} of its ${counted(end - start + missing, "byte")}`;
  return message;
}

/** The bytes of a message that no field claims. */
export function unclaimedBytes({
  type,
  bytes,
  start,
  claimedEnd,
  end,
  missing,
  malformed,
  hasBadChecksum,
}: Message): Uint8Array {
  const wasRead = malformed === undefined || hasBadChecksum;
  return bytes.subarray(claimedEnd, wasRead ? bodyEnd(type.protocol, bytes, start, end, missing) : end);
}

/** The same message in memory of its own, for keeping after the decoder has moved on. */
export function detach(message: Message): Message {
  const { type, flow, context, missing } = message;
  const { bytes, start, end, outer } = detachLayer({
    type,
    bytes: message.bytes,
    start: message.start,
    end: message.end,
    context,
    missing,
    outer: message.carrier,
  });
  const copy = new LazyMessage(type, flow, message, bytes, start, end, context, missing);
  copy.malformed = message.malformed;
  copy.hasBadChecksum = message.hasBadChecksum;
  copy.inferred = message.inferred;
  copy.claimedEnd = message.claimedEnd - message.start + start;
  copy.lostBefore = message.lostBefore;
  copy.carrier = outer;
  copy.hop = message.hop;
  copy.repeat = message.repeat;
  return copy;
}

export function detachLayer(layer: Layer): Layer {
  let widest = layer;
  while (widest.outer?.bytes === layer.bytes) widest = widest.outer;
  // Layers that lie in the same bytes share one copy.
  const bytes = copyOf(layer.bytes, widest.start, widest.end);
  const moved = (each: Layer): Layer => ({
    type: each.type,
    bytes,
    start: each.start - widest.start,
    end: each.end - widest.start,
    context: each.context,
    missing: each.missing,
    outer: each.outer && (each === widest ? detachLayer(each.outer) : moved(each.outer)),
  });
  return moved(layer);
}

/** The message as plain data with all its fields, which can be logged, spread and compared. */
export function plainMessage(message: Message): Message {
  return {
    kind: "message",
    frame: message.frame,
    time: message.time,
    src: message.src,
    dst: message.dst,
    protocol: message.protocol,
    message: message.message,
    fields: message.fields,
    malformed: message.malformed,
    hasBadChecksum: message.hasBadChecksum,
    missing: message.missing,
    inferred: message.inferred,
    type: message.type,
    flow: message.flow,
    bytes: message.bytes,
    start: message.start,
    claimedEnd: message.claimedEnd,
    end: message.end,
    context: message.context,
    lostBefore: message.lostBefore,
    carrier: message.carrier,
    hop: message.hop,
    repeat: message.repeat,
  };
}

/** The name of the role that sent it. */
export function roleOf({ type, context }: Message): string {
  return type.protocol.roles[context.sender];
}
