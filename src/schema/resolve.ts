import { checkName, type SchemaPath } from "./errors.js";
import { type LoweredEnvelope, lowerEnvelope } from "./lower/envelope.js";
import { lowerMessage, unknownMessage, wholeMessage } from "./lower/messages.js";
import { Owner } from "./lower/owner.js";
import { checkReferences } from "./lower/references.js";
import { lowerTransfer } from "./lower/transfers.js";
import { memoize } from "./memoize.js";
import type { Envelope, MessageType, Protocol, TransferType } from "./model.js";
import type { MessageSchema, MessagesSchema, ProtocolSchema } from "./types.js";

let protocolCount = 0;

/** A protocol, or its items. Each part is lowered when it is first needed, so a protocol that is never met costs nothing. */
class LazyProtocol implements Protocol {
  readonly id = protocolCount++;
  readonly name: string;
  readonly schema: ProtocolSchema;
  readonly roles: Protocol["roles"];
  readonly carrierPaths: readonly string[];
  readonly items: Protocol | undefined;
  private envelope: LoweredEnvelope | undefined = undefined;
  private loweredMessages: readonly MessageType[] | undefined = undefined;
  private loweredTypes: readonly MessageType[] | undefined = undefined;
  private loweredTransfers: readonly TransferType[] | undefined = undefined;

  constructor(
    private readonly owner: Owner,
    readonly own: MessagesSchema,
    private readonly path: SchemaPath = [],
    private readonly outer?: Protocol,
  ) {
    const { schema } = owner;
    this.name = schema.name;
    this.schema = schema;
    this.roles = owner.roles;
    this.carrierPaths = owner.carrierPaths;
    this.items = !outer && schema.items ? new LazyProtocol(owner, schema.items, ["items"], this) : undefined;
  }

  get header(): Envelope["header"] {
    return this.shared.header;
  }

  get headerSize(): number {
    return this.shared.headerSize;
  }

  get framing(): Envelope["framing"] {
    return this.shared.framing;
  }

  get trailer(): Envelope["trailer"] {
    return this.shared.trailer;
  }

  get where(): Envelope["where"] {
    return this.shared.where;
  }

  get typical(): Envelope["typical"] {
    return this.shared.typical;
  }

  get signatures(): Envelope["signatures"] {
    return this.shared.signatures;
  }

  get messages(): readonly MessageType[] {
    if (this.loweredMessages) return this.loweredMessages;
    // A transfer's variant fits loosely, so it comes after the messages that a user adds.
    const rank = ({ name }: MessageType): number =>
      Number(this.schema.transfers?.some(({ variant }) => variant === name) ?? 0);
    this.loweredMessages = [
      ...this.own.messages
        .map((message, index) => this.lower(message, [...this.path, "messages", index]))
        .sort((a, b) => rank(a) - rank(b)),
      this.lower(unknownMessage(this.own, this.header), [...this.path, "unknown"], "unknown"),
    ];
    return this.loweredMessages;
  }

  get types(): readonly MessageType[] {
    this.loweredTypes ??= [
      ...this.messages.flatMap((type) => (type.fragments ? [type, type.fragments.whole] : [type])),
      ...(this.items?.types ?? []),
    ];
    return this.loweredTypes;
  }

  get transfers(): readonly TransferType[] {
    this.loweredTransfers ??=
      this.outer?.transfers ??
      (this.schema.transfers ?? []).map((transfer, index) => lowerTransfer(this, transfer, ["transfers", index]));
    return this.loweredTransfers;
  }

  private get shared(): LoweredEnvelope {
    this.envelope ??= lowerEnvelope(this.owner, this.own, this.path);
    return this.envelope;
  }

  private lower(schema: MessageSchema, path: SchemaPath, role?: "unknown" | "whole"): MessageType {
    // Joined fragments have neither the header nor the trailer of their pieces.
    const bare = (): LazyProtocol => new LazyProtocol(this.owner, { messages: [] }, path, this.outer ?? this);
    const whole =
      schema.fragments && schema.payload && bare().lower(wholeMessage(schema), [...path, "fragments"], "whole");
    return lowerMessage(schema, { protocol: this, cursor: this.shared.beginBody(), path, role, whole });
  }
}

/** For a schema that is known to be right. */
export const lazyProtocol = memoize((schema: ProtocolSchema): Protocol => new LazyProtocol(new Owner(schema), schema));

/** Checks a schema and resolves its names. Throws a SchemaError that says where the mistake is. */
export function resolveProtocol(schema: ProtocolSchema): Protocol {
  checkName(schema.name, ["name"]);
  const protocol = lazyProtocol(schema);
  checkReferences(protocol);
  return protocol;
}

/** The protocol as a sender with the wrong byte order would write it. */
export const swappedProtocol = memoize(({ schema }: Protocol) =>
  lazyProtocol({ ...schema, endian: schema.endian === "big" ? "little" : "big" }),
);
