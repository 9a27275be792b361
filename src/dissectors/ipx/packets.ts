import { decodeOne } from "../../engine/live-message.js";
import { encoderOf } from "../../schema/encoder.js";
import { messageType, type Protocol, unknownType } from "../../schema/model.js";
import { protocolNamed } from "../protocols.js";

export const NO_CHECKSUM = 0xffff;
/** The packet type that games use: a Packet Exchange Packet. */
const EXCHANGE = 4;

export type IpxAddress = { readonly node: string; readonly socket: number };

export interface IpxPacket {
  /** The schema's name for it, such as "Ping". */
  readonly name: string;
  readonly source: IpxAddress;
  readonly destination: IpxAddress;
  /** Absent in the tunnel's own packets. */
  readonly payload?: Uint8Array;
}

/** Reads and writes the packets of the DOSBox tunnel, by the schema in use. */
export class IpxPackets {
  readonly protocol: Protocol;

  constructor(protocols?: readonly Protocol[]) {
    this.protocol = protocolNamed("ipx", protocols);
  }

  /** Undefined if the datagram is too short for a header. */
  read(bytes: Uint8Array): IpxPacket | undefined {
    const decoded = decodeOne(this.protocol, bytes);
    return decoded && ({ ...decoded.fields, name: decoded.type.name } as unknown as IpxPacket);
  }

  /** A registration, a ping, or the reply to one. */
  control(message: string, from: string, to: string): Uint8Array {
    return encoderOf(messageType(this.protocol, message))({ source: { node: from }, destination: { node: to } });
  }

  data(source: IpxAddress, destination: IpxAddress, payload: Uint8Array): Uint8Array {
    const type = unknownType(this.protocol);
    return encoderOf(type)({ checksum: NO_CHECKSUM, packetType: EXCHANGE, source, destination, payload });
  }
}
