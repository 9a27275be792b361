import { encoderOf, encodeTransfer } from "../schema/encoder.js";
import { type Fields, type MessageType, messageType, type Protocol, type TransferType } from "../schema/model.js";

/** The real rate is not recorded. This is a classic Mac's. */
const TICKS_PER_SECOND = 60;

/** What the stand-in console and pod send, from the schema in use. */
export class L4Messages {
  readonly query: MessageType;
  readonly response: MessageType;
  readonly egg: TransferType;
  private readonly protocol: Protocol;

  constructor(protocols: readonly Protocol[]) {
    this.protocol = protocols.find(({ name }) => name === "l4") as Protocol;
    this.query = messageType(this.protocol, "StateQuery");
    this.response = messageType(this.protocol, "StateResponse");
    [this.egg] = this.protocol.transfers;
  }

  /** The acknowledgement's own type, if a user's schema has pinned it. */
  get pinnedAcknowledgement(): MessageType | undefined {
    return this.protocol.messages.find(({ name }) => name === this.egg.schema.acknowledgement?.name);
  }

  encode(type: MessageType, values: Fields = {}): Uint8Array {
    return encoderOf(type)({ ...stamp(), ...values });
  }

  eggChunks(egg: Uint8Array, header: Fields): Uint8Array[] {
    return encodeTransfer(this.egg, egg, { ...stamp(), ...header });
  }

  acknowledgement(): Uint8Array {
    const { match, guess } = this.egg.schema.acknowledgement ?? {};
    const pinned = this.pinnedAcknowledgement;
    return pinned
      ? this.encode(pinned)
      : this.encode(this.protocol.messages.at(-1) as MessageType, { ...guess, ...match });
  }
}

function stamp(): Fields {
  return { timeStamp: Math.floor((performance.now() / 1000) * TICKS_PER_SECOND) };
}
