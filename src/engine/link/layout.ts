import { type Codec, codecOf, type FieldReader, readerOf } from "../../schema/codec.js";
import { type MessageType, messageType, type Protocol } from "../../schema/model.js";
import type { LinkSchema } from "../../schema/types.js";
import type { Datagram } from "../datagram/datagram.js";

/** The parts of a link protocol that ordering needs, found through its schema. */
export class LinkLayout {
  readonly codec: Codec;
  readonly recordCodec: Codec;
  readonly schema: LinkSchema;
  readonly request: MessageType;
  readonly accept: MessageType;
  readonly data: MessageType;
  readonly close: MessageType;
  readonly receiverId: FieldReader;
  readonly senderId: FieldReader;
  readonly ack: FieldReader;
  readonly length: FieldReader;
  readonly channel: FieldReader;
  readonly reliable: FieldReader;
  readonly sequence: FieldReader;
  /** The protocol of each channel. */
  readonly payloads: readonly (Codec | undefined)[];

  constructor(protocol: Protocol, protocols: readonly Protocol[]) {
    const schema = protocol.schema.link as LinkSchema;
    const record = protocol.record as Protocol;
    this.schema = schema;
    this.codec = codecOf(protocol);
    this.recordCodec = codecOf(record);
    this.request = messageType(protocol, schema.request);
    this.accept = messageType(protocol, schema.accept);
    this.data = messageType(protocol, schema.data);
    this.close = messageType(protocol, schema.close);
    this.receiverId = readerOf(protocol.header, schema.receiverId);
    this.senderId = readerOf(this.request.fields, schema.senderId);
    this.ack = readerOf(protocol.header, schema.ack);
    this.length = readerOf(record.header, schema.record.length);
    this.channel = readerOf(record.header, schema.record.channel);
    this.reliable = readerOf(record.header, schema.record.reliable);
    this.sequence = readerOf(record.header, schema.record.sequence);
    this.payloads = Array.from({ length: 256 }, (_, channel) => {
      const payload = protocols.find((each) => each.schema.on.netchan?.includes(channel));
      return payload && codecOf(payload);
    });
  }

  /** The packet's type if it is flawless, which is what it takes to believe that a conversation is this protocol. */
  flawlessType({ bytes, start, end, missing }: Datagram): MessageType | undefined {
    const { codec, recordCodec } = this;
    const type = codec.identify(bytes, start, end);
    if (type.size === undefined || end - start < type.size || !codec.isTypical(bytes, start, end)) return undefined;
    let at = start + type.size;
    while (type === this.data && at + recordCodec.headerSize <= end) {
      if (this.reliable(bytes, at) > 1) return undefined;
      at += recordCodec.headerSize + this.length(bytes, at);
    }
    return at === end + missing || (type === this.data && missing > 0 && at < end + missing) ? type : undefined;
  }
}
