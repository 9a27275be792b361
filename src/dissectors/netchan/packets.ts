import { decodeOne, decodeRun } from "../../engine/live-message.js";
import { encoderOf } from "../../schema/encoder.js";
import { type Fields, messageType, type Protocol } from "../../schema/model.js";
import { protocolNamed } from "../protocols.js";
import { netchan } from "./schema.js";

export type NetchanRecord = {
  readonly channel: number;
  readonly reliable: number;
  readonly sequence: number;
  readonly payload: Uint8Array;
};

export interface NetchanPacket {
  /** The schema's name for it, such as "SynAck". */
  readonly name: string;
  readonly connectionID: number;
  readonly ack: number;
  /** Only in the handshake. */
  readonly senderID?: number;
  readonly records: readonly NetchanRecord[];
}

/** Reads and writes netchan's packets, by the schema in use. */
export class NetchanPackets {
  readonly window = netchan.sequence.window;
  private readonly protocol: Protocol;
  private readonly items: Protocol;

  constructor(protocols?: readonly Protocol[]) {
    this.protocol = protocolNamed("netchan", protocols);
    this.items = this.protocol.items as Protocol;
  }

  read(bytes: Uint8Array): NetchanPacket | undefined {
    const packet = decodeOne(this.protocol, bytes);
    if (!packet) return undefined;
    const { type, fields } = packet;
    const records = fields.records
      ? decodeRun(this.items, fields.records as Uint8Array).map((each) => each.fields)
      : [];
    return { ...fields, name: type.name, records } as unknown as NetchanPacket;
  }

  encode(message: string, fields: Fields): Uint8Array {
    return encoderOf(messageType(this.protocol, message))(fields);
  }

  /** As few packets as hold the records. With no record, one bare ack. */
  data(connectionID: number, ack: number, records: readonly NetchanRecord[]): Uint8Array[] {
    const room = this.items.headerSize + netchan.sequence.maxSize;
    const loads: number[][] = [[]];
    for (const record of records) {
      const bytes = encoderOf(messageType(this.items, "Record"))(record);
      if (loads[loads.length - 1].length + bytes.length > room) loads.push([]);
      loads[loads.length - 1].push(...bytes);
    }
    return loads.map((load) => this.encode("Data", { connectionID, ack, records: Uint8Array.from(load) }));
  }
}
