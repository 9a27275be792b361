import type { Moment } from "../../capture/frame.js";
import type { TcpConnection, TcpListener, TcpState } from "../../reassembly/tcp/connection.js";
import { type Codec, codecOf } from "../../schema/codec.js";
import type { Protocol } from "../../schema/model.js";
import { connectionEvent, type Emit, Flow, type RawEvent } from "../events.js";
import { StreamEvidence } from "./stream-evidence.js";
import { type Conversation, StreamFramer } from "./stream-framer.js";

const MAX_EARLY_EVENTS = 64;

/** A TCP connection that carries, or may carry, a protocol. It stays silent until the port or the content says so. */
class TcpConversation implements Conversation, TcpListener {
  emit: Emit;
  private readonly flow: Flow;
  private early: RawEvent[] | undefined = undefined;

  constructor(
    private readonly connection: TcpConnection,
    readonly codec: Codec,
    public isWanted: boolean,
    private readonly output: Emit,
    readonly copiesMessages: boolean,
  ) {
    this.flow = new Flow("tcp", connection.ends[0], connection.ends[1]);
    this.emit = isWanted ? output : (event) => this.keep(event);
    connection.listener = this;
    for (const side of [0, 1]) {
      const [flow, stream] = [this.flowOf(side), connection.streams[side]];
      flow.evidence = new StreamEvidence(stream);
      stream.reader = new StreamFramer(this, flow);
    }
  }

  state(state: TcpState, side: number, moment: Moment): void {
    const flow = this.flowOf(state === "joined" ? (this.clientByPort() ?? side) : side);
    const attempts = state === "stalled" ? this.connection.streams[side].receiver.resends + 1 : undefined;
    this.emit(connectionEvent(state, this.codec.protocol.name, flow, moment, { attempts }));
  }

  recognise(): void {
    this.isWanted = true;
    this.emit = this.output;
    for (const event of this.early ?? []) this.emit(event);
    this.early = undefined;
  }

  reject(framer: StreamFramer): void {
    const { streams } = this.connection;
    for (const stream of streams) if (stream.reader === framer) stream.reader = undefined;
    if (!this.isWanted && streams.every((stream) => !stream.reader)) this.connection.listener = undefined;
  }

  private flowOf(side: number): Flow {
    return side ? this.flow.reverse : this.flow;
  }

  /** Without a handshake, the protocol's port marks the server, if only one end has it. */
  private clientByPort(): number | undefined {
    const [first, second] = this.connection.ends.map(({ port }) => this.codec.protocol.schema.on.tcp?.includes(port));
    return first === second ? undefined : first ? 1 : 0;
  }

  private keep(event: RawEvent): void {
    this.early ??= [];
    if (this.early.length < MAX_EARLY_EVENTS) this.early.push(event);
  }
}

/** Chooses the protocol of each new connection. Earlier protocols take precedence. */
export function tcpDissector(
  protocols: readonly Protocol[],
  emit: Emit,
  copiesMessages: boolean,
): (connection: TcpConnection) => void {
  const detectable = protocols.find(({ schema }) => schema.on.tcp && schema.detect);
  return (connection) => {
    // A client's port is picked at random, so it says nothing.
    const ports = connection.ends.filter((_, side) => side !== connection.client).map((end) => end.port);
    const bound = protocols.find(({ schema }) => schema.on.tcp?.some((port) => ports.includes(port)));
    const protocol = bound ?? detectable;
    if (protocol) new TcpConversation(connection, codecOf(protocol), bound !== undefined, emit, copiesMessages);
  };
}
