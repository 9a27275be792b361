import type { Connection, Flow, Message, Transfer } from "../../engine/events.js";
import { valuesAt } from "../../schema/field-values.js";
import { type Field, type Fields, isChunk, type MessageType } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { hexText } from "../../schema/text.js";
import { identityOf } from "../discover/groups.js";
import { isType } from "../known-messages.js";
import type { MessageHandler, Observer } from "../observer.js";

const MAX_KINDS = 2000;
const MAX_VALUES = 64;
const MAX_EXAMPLES = 32;
const MAX_EXAMPLE_SIZE = 4096;

/** All the messages of one role and name. For unknown ones, the name includes what identifies them. */
export class Kind {
  count = 0;
  /** By field. Past the limit, a field has too many values for its set of them to mean anything. */
  readonly values = new Map<string, Set<string>>();
  /** Whole messages, kept if their type is unknown. */
  readonly examples: Uint8Array[] = [];
  private readonly compared: (readonly Field[])[];

  constructor(
    readonly role: string,
    readonly type: MessageType,
    readonly name: string,
    readonly frame: number,
  ) {
    const chunkFields = type.protocol.transfers
      .filter(({ chunk }) => chunk === type)
      .flatMap(({ schema }) => [schema.offset, schema.length, schema.total, schema.data]);
    const chains = (fields: readonly Field[]): Field[][] =>
      fields
        .filter(({ name, schema }) => !schema.volatile && !chunkFields.includes(name))
        .flatMap((field) =>
          field.shape === "record" ? chains(field.fields).map((chain) => [field, ...chain]) : [[field]],
        );
    this.compared = chains(type.fields);
    for (const chain of this.compared) this.values.set((chain.at(-1) as Field).path, new Set());
  }

  add(fields: Fields): void {
    this.count++;
    for (const chain of this.compared) {
      const seen = this.values.get(chain[chain.length - 1].path) as Set<string>;
      if (seen.size > MAX_VALUES) continue;
      for (const value of chain.length > 1 || chain[0].isList ? valuesAt(fields, chain) : [fields[chain[0].name]]) {
        seen.add(value instanceof Uint8Array ? hexText(value.subarray(0, 256)) : String(value ?? "absent"));
      }
    }
  }

  isTooVaried(path: string): boolean {
    return (this.values.get(path)?.size ?? 0) > MAX_VALUES;
  }
}

/** Who sends on a flow, by the side that connected. */
function roleName(protocol: string, isClient: boolean): string {
  const names: Record<string, string[]> = {
    l4: ["pod", "console"],
    netchan: ["host", "client"],
    thor: ["host", "client"],
    ipx: ["node", "node"],
  };
  return (names[protocol] ?? ["server", "client"])[Number(isClient)];
}

/** What a capture's messages say, without where, when or how often. */
export class Profile implements Observer {
  readonly kinds = new Map<string, Kind>();
  /** Digests of the whole files, by their name. */
  readonly files = new Map<string, Set<string>>();
  private readonly clients = new WeakSet<Flow>();
  private readonly isClient = new SlotCache((flow: Flow): { value?: boolean } => ({
    value: this.clients.has(flow) || (this.clients.has(flow.reverse) ? false : undefined),
  }));

  constructor(private readonly digest: (bytes: Uint8Array) => string) {}

  connection({ state, flow }: Connection): void {
    if (state === "opened") this.clients.add(flow);
  }

  transfer({ name, complete, data }: Transfer): void {
    const digests = this.files.get(name) ?? new Set();
    if (complete && digests.size < MAX_KINDS) this.files.set(name, digests.add(this.digest(data)));
  }

  messages(type: MessageType): MessageHandler | undefined {
    // Bare acks and keep-alives are the link's own behaviour, like TCP's.
    if (type.ack) return undefined;
    const identity = type.isUnknown ? identityOf(type) : [];
    const known: (Kind | undefined)[] = [];
    return (message) => {
      if (message.missing > 0) return;
      const isClient = this.sendsAsClient(message);
      const kind =
        known[Number(isClient)] ??
        this.kindOf(
          message,
          isClient,
          identity.map(([path, chain]) => ` ${path}=${valuesAt(message.fields, chain)}`).join(""),
        );
      if (!type.isUnknown) known[Number(isClient)] = kind;
      else if (kind && kind.examples.length < MAX_EXAMPLES && message.end - message.start <= MAX_EXAMPLE_SIZE)
        kind.examples.push(message.bytes.slice(message.start, message.end));
      kind?.add(message.fields);
    };
  }

  private kindOf({ type, protocol, frame }: Message, isClient: boolean, identity: string): Kind | undefined {
    const [role, name] = [roleName(protocol, isClient), type.name + identity];
    const key = `${protocol} ${role} ${name}`;
    if (!this.kinds.has(key) && this.kinds.size < MAX_KINDS) this.kinds.set(key, new Kind(role, type, name, frame));
    return this.kinds.get(key);
  }

  private sendsAsClient(message: Message): boolean {
    const side = this.isClient.get(message.flow);
    if (side.value === undefined) {
      side.value = guessIsClient(message);
      this.clients.add(side.value ? message.flow : message.flow.reverse);
    }
    return side.value;
  }
}

/** Without the handshake: by what the first message is, else by the ports. */
function guessIsClient({ type, flow: { src, dst } }: Message): boolean {
  const { messages, schema } = type.protocol;
  if (type.schema.response || type.handshake === "request") return true;
  if (messages.some((each) => each.schema.response === type.name)) return false;
  if (schema.name === "thor") return isType(type, "thor", "Input") || isType(type, "thor", "Chat") || type.isUnknown;
  const ports = Object.values(schema.on).flat();
  if (ports.includes(dst.port) !== ports.includes(src.port)) return ports.includes(dst.port);
  return isChunk(type) || dst.port <= src.port;
}
