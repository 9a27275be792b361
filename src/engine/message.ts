import type { Moment } from "../capture/frame.js";
import { copyOf } from "../reassembly/byte-pool.js";
import { type Codec, codecOf } from "../schema/codec.js";
import { cursor } from "../schema/decoder.js";
import type { MessageType } from "../schema/model.js";
import { buildTree, fieldsOf } from "../schema/tree.js";
import { counted, type Flow, type Layer, type Message } from "./events.js";

/** Decodes `bytes[start .. end]` as far as it goes. */
export function readMessage(
  codec: Codec,
  flow: Flow,
  moment: Moment,
  bytes: Uint8Array,
  start: number,
  end: number,
  type: MessageType = codec.identify(bytes, start, end),
): Message {
  let fields = codec.decoderOf(type)(bytes, start, end);
  let claimedEnd = cursor.end;
  let malformed: string | undefined;
  if (fields === undefined) {
    const tree = buildTree(type, bytes, start, end);
    fields = fieldsOf(tree.nodes);
    claimedEnd = start + tree.claimed;
    malformed = tree.problem;
  }
  return {
    kind: "message",
    frame: moment.frame,
    time: moment.time,
    src: flow.src.text,
    dst: flow.dst.text,
    protocol: type.protocol.name,
    message: type.name,
    fields,
    malformed,
    missing: 0,
    inferred: type.isInferred ? type.name : undefined,
    type,
    flow,
    bytes,
    start,
    claimedEnd,
    end,
    lostBefore: flow.lostBytes,
    carrier: undefined,
    hop: undefined,
    repeat: undefined,
  };
}

export function markCutOff(message: Message, missing: number): void {
  const size = message.end - message.start;
  message.missing = missing;
  message.malformed = `cut off after ${size} of its ${counted(size + missing, "byte")}`;
}

/** The same message in memory of its own, for keeping after the decoder has moved on. */
export function detach(message: Message): Message {
  const { type } = message;
  const bytes = copyOf(message.bytes, message.start, message.end);
  const copy = readMessage(codecOf(type.protocol), message.flow, message, bytes, 0, bytes.length, type);
  copy.malformed = message.malformed;
  copy.missing = message.missing;
  copy.inferred = message.inferred;
  copy.lostBefore = message.lostBefore;
  copy.carrier = detachLayer(message.carrier);
  copy.hop = message.hop;
  copy.repeat = message.repeat;
  return copy;
}

export function detachLayer(layer: Layer | undefined): Layer | undefined {
  if (!layer) return undefined;
  const bytes = layer.bytes.slice(layer.start, layer.end);
  return { type: layer.type, bytes, start: 0, end: bytes.length, outer: detachLayer(layer.outer) };
}
