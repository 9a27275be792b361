import type { Endpoint } from "../../net/address.js";
import { valuesAt } from "../../schema/field-values.js";
import { type Fields, fieldAt, findPath, type Protocol } from "../../schema/model.js";
import { buildTree, fieldsOf } from "../../schema/tree.js";
import type { AddressingSchema } from "../../schema/types.js";
import { Flow } from "../events.js";
import { type Conversation, Conversations } from "./conversations.js";
import { type Piece, viewOf } from "./datagram.js";

/** The conversations of a protocol whose header holds ends of its own. */
export class AddressedEnds {
  private readonly conversations = new Conversations();
  private readonly addressing: AddressingSchema;
  readonly headerSize: number;
  /** Where the bytes begin that no router changes. What lies before the addresses may be a hop count. */
  readonly stableFrom: number;
  private readonly sourceAt: number;
  private readonly destinationAt: number;
  private readonly addressSize: number;
  /** The name of its kind of address: the table in which it offers its payloads. */
  private readonly transport: string;

  constructor(private readonly protocol: Protocol) {
    this.addressing = protocol.schema.addressing as AddressingSchema;
    const source = fieldAt(protocol.header, this.addressing.source);
    this.headerSize = protocol.headerSize;
    this.sourceAt = source.offset as number;
    this.destinationAt = fieldAt(protocol.header, this.addressing.destination).offset as number;
    this.addressSize = source.width as number;
    this.stableFrom = Math.min(this.sourceAt, this.destinationAt);
    this.transport = protocol.messages.findLast(({ payload }) => payload)?.payload?.table ?? protocol.name;
  }

  /** Which end of its conversation has sent the last piece that was looked up. */
  get side(): number {
    return this.conversations.key.side;
  }

  conversationOf(piece: Piece): Conversation {
    const { conversations } = this;
    const { start, moment } = piece;
    conversations.key.load(viewOf(piece), start + this.sourceAt, start + this.destinationAt, this.addressSize, 0, 0);
    return conversations.find(moment.frame) ?? conversations.open(this.flowOf(piece), moment);
  }

  flowOf(piece: Piece): Flow {
    const fields = fieldsOf(buildTree(piece).nodes);
    return new Flow(this.transport, this.endpoint(fields, "source"), this.endpoint(fields, "destination"));
  }

  /** Written as tcpdump writes IPX, but without network 0: `c0:a8:4d:03:9d:47.6000`. */
  private endpoint(fields: Fields, end: "source" | "destination"): Endpoint {
    const { addressing, protocol } = this;
    const [address = {}] = valuesAt(fields, findPath(protocol.header, addressing[end]) ?? []) as Fields[];
    const network = Number(address[addressing.network ?? ""] ?? 0);
    const [host, port] = [String(address[addressing.node] ?? "unknown"), Number(address[addressing.socket] ?? 0)];
    return {
      host,
      port,
      text: `${network ? `${network.toString(16)}.` : ""}${host}.${port.toString(16).padStart(4, "0")}`,
    };
  }
}
