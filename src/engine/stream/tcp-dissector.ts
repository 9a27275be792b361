import type { Moment } from "../../capture/frame.js";
import type { TcpConnection, TcpListener, TcpState } from "../../reassembly/tcp/connection.js";
import type { Protocol } from "../../schema/model.js";
import { connectionEvent, Flow } from "../events.js";
import { StreamConversation, type StreamSurroundings } from "./conversation.js";
import { FanOut } from "./fan-out.js";
import type { Standing } from "./message-search.js";
import { StreamEvidence } from "./stream-evidence.js";

const SIDES = [0, 1];

type Candidate = readonly [Protocol, Standing];

/** A TCP connection, and the protocols that it may carry. The first that its content shows is the only one left. */
class TcpDissection implements TcpListener {
  private conversations: StreamConversation[];

  constructor(
    private readonly connection: TcpConnection,
    candidates: readonly Candidate[],
    surroundings: StreamSurroundings,
  ) {
    this.conversations = candidates.map((candidate) => this.begin(candidate, surroundings));
    connection.listener = this;
    for (const side of SIDES) {
      const stream = connection.streams[side];
      stream.reader =
        candidates.length === 1
          ? this.conversations[0].framers[side]
          : new FanOut(() => this.remaining().map(({ framers }) => framers[side]), stream.memory);
    }
  }

  get isWanted(): boolean {
    return this.remaining()[0].isWanted;
  }

  state(state: TcpState, side: number, moment: Moment): void {
    const attempts = state === "stalled" ? this.connection.streams[side].receiver.resends + 1 : undefined;
    for (const { session, emit } of this.remaining()) {
      // Until something shows otherwise, the client is the side that spoke first.
      if (state === "joined" && !session.areRolesKnown) session.clientSide = side;
      const flow = session.flows[state === "joined" ? session.clientSide : side];
      emit(connectionEvent(state, session.protocol.name, flow, moment, { attempts }));
    }
  }

  private begin([protocol, standing]: Candidate, surroundings: StreamSurroundings): StreamConversation {
    const { ends, streams, client = clientByPort(protocol, this.connection) } = this.connection;
    const flow = new Flow("tcp", ends[0], ends[1]);
    flow.evidence = new StreamEvidence(streams[0]);
    flow.reverse.evidence = new StreamEvidence(streams[1]);
    const conversation = new StreamConversation(protocol, flow, standing, surroundings);
    if (client !== undefined) conversation.session.setClient(client);
    conversation.onReject = (side) => this.stopIfHopeless(side);
    return conversation;
  }

  private remaining(): readonly StreamConversation[] {
    const winner = this.conversations.length > 1 ? this.conversations.find(({ isWanted }) => isWanted) : undefined;
    if (winner) this.conversations = [winner];
    return this.conversations;
  }

  private stopIfHopeless(side: number): void {
    const { connection } = this;
    if (this.remaining().some(({ framers }) => framers[side])) return;
    const { reader } = connection.streams[side];
    if (reader instanceof FanOut) reader.release();
    connection.streams[side].reader = undefined;
    if (!this.isWanted && connection.streams.every((stream) => !stream.reader)) connection.listener = undefined;
  }
}

/** Without a handshake, the protocol's port marks the server, if only one end has it. */
function clientByPort({ schema }: Protocol, { ends }: TcpConnection): number | undefined {
  const [first, second] = ends.map(({ port }) => schema.on.tcp?.includes(port));
  return first === second ? undefined : first ? 1 : 0;
}

/** Chooses the protocols that each new connection may carry. Earlier protocols take precedence. */
export function tcpDissector(
  protocols: readonly Protocol[],
  surroundings: StreamSurroundings,
): (connection: TcpConnection) => void {
  const byPort = new Map<number, Protocol>();
  for (const protocol of protocols.toReversed())
    for (const port of protocol.schema.on.tcp ?? []) byPort.set(port, protocol);
  const byContent = protocols
    .filter(({ schema }) => schema.on.tcp && schema.detect)
    .map((protocol): Candidate => [protocol, "unexpected"]);

  function candidatesOf({ ends, client }: TcpConnection): readonly Candidate[] {
    // A client's port is picked at random, so it says nothing.
    const bound = SIDES.map((side) => (side === client ? undefined : byPort.get(ends[side].port)));
    const protocol = bound[0] && bound[1] ? protocols.find((each) => bound.includes(each)) : (bound[0] ?? bound[1]);
    if (!protocol) return byContent;
    const { signatures, detect } = protocol.schema;
    return signatures && !detect ? [[protocol, "possible"], ...byContent] : [[protocol, "expected"]];
  }

  return (connection) => {
    const candidates = candidatesOf(connection);
    if (candidates.length > 0) new TcpDissection(connection, candidates, surroundings);
  };
}
