import type { Frame, Moment } from "../capture/frame.js";
import { type Endpoint, hostBytes } from "../net/address.js";
import { Packet } from "../net/packet.js";
import { Clock, type Waiter } from "../reassembly/clock.js";
import { StreamBuffer, StreamMemory } from "../reassembly/stream-buffer.js";
import type { Protocol } from "../schema/model.js";
import { type CaptureEvent, connectionEvent, type Emit, Flow } from "./events.js";
import { DatagramDissector } from "./layers/datagram-dissector.js";
import type { Closing } from "./live-end.js";
import { StreamConversation, type StreamSurroundings } from "./stream/conversation.js";
import type { StreamFramer } from "./stream/stream-framer.js";
import { AnswerInference } from "./transfers/answers.js";
import { TransferTracker } from "./transfers/tracker.js";

/** The end of a conversation that called, and the one that answered. */
export const [CALLER, ANSWERER] = [0, 1] as const;
export type Side = typeof CALLER | typeof ANSWERER;

export const otherSide = (side: Side): Side => (side === CALLER ? ANSWERER : CALLER);

/** The latest bytes of one direction. */
export interface StreamWindow {
  /** With `lendsBytes`, the messages of the latest `data` lie in it. */
  readonly memory: Uint8Array;
  /** Added to an offset in `memory`, it gives the position in the stream. */
  readonly shift: number;
  /** How many of the last bytes may yet become a message. */
  readonly pending: number;
}

/** A TCP connection whose bytes are known from the first, in order and without gaps. */
export class LiveConnection {
  private readonly emit: Emit;
  private readonly flows: readonly Flow[];
  private readonly buffers = [new StreamBuffer(new StreamMemory()), new StreamBuffer(new StreamMemory())];
  private readonly framers: (StreamFramer | undefined)[];
  private readonly received = [0, 0];
  private isClosed = false;

  constructor(
    flow: Flow,
    private readonly protocol: Protocol,
    surroundings: StreamSurroundings,
    moment: Moment,
  ) {
    const { framers, session, emit } = new StreamConversation(protocol, flow, "expected", surroundings);
    session.setClient(CALLER);
    this.emit = emit;
    this.flows = session.flows;
    this.framers = framers;
    for (const framer of this.framers) framer?.begin(true);
    emit(connectionEvent("opened", protocol.name, flow, moment));
  }

  data(side: Side, bytes: Uint8Array, moment: Moment): void {
    this.received[side] += bytes.length;
    if (!this.framers[side]) return;
    this.buffers[side].append(bytes, 0, bytes.length);
    this.framers[side].data(this.buffers[side], moment);
  }

  close(side: Side, closing: Closing, moment: Moment): void {
    for (const ended of closing === "reset" ? [side, otherSide(side)] : [side]) {
      this.framers[ended]?.end(this.buffers[ended], moment);
      this.framers[ended] = undefined;
    }
    if (!this.isClosed) this.emit(connectionEvent(closing, this.protocol.name, this.flows[side], moment));
    this.isClosed = true;
  }

  windowOf(side: Side): StreamWindow {
    const { bytes, start, end } = this.buffers[side];
    return { memory: bytes, shift: this.received[side] - end, pending: this.framers[side] ? end - start : 0 };
  }
}

export interface LiveDecoderOptions {
  readonly protocols: readonly Protocol[];
  /** Gives a datagram message each time it is seen: at every relay hop, and when it is resent. */
  readonly hops?: boolean;
  /** A stream's message is valid only until its side's next bytes. */
  readonly lendsBytes?: boolean;
}

/** Turns what sockets give, stream bytes or datagrams between two known ends, into events. */
export class LiveDecoder {
  private readonly clock = new Clock();
  private readonly waiters = new Set<Waiter>();
  private readonly emit: Emit;
  private datagrams: DatagramDissector | undefined = undefined;

  constructor(
    onEvent: (event: CaptureEvent) => void,
    private readonly options: LiveDecoderOptions,
  ) {
    const answers = new AnswerInference(onEvent);
    const transfers = new TransferTracker((event) => answers.push(event), false);
    this.emit = (event) => transfers.push(event);
  }

  connection(protocol: Protocol, caller: Endpoint, answerer: Endpoint, moment: Moment): LiveConnection {
    const flow = new Flow("tcp", caller, answerer);
    const layers = () => this.dissector().layers;
    const { lendsBytes = false } = this.options;
    return new LiveConnection(flow, protocol, { emit: this.emit, layers, lendsBytes }, moment);
  }

  /** Without a protocol, the ports and the content choose one. Returns the copy of `payload` that messages point into. */
  datagram(
    protocol: Protocol | undefined,
    from: Endpoint,
    to: Endpoint,
    payload: Uint8Array,
    moment: Moment,
  ): Uint8Array {
    const packet = packetOf(from, to, payload, moment);
    this.clock.see(packet.frame);
    this.dissector().udp(packet, protocol);
    return packet.bytes;
  }

  /** Ends what has been silent for long. `epoch` is the time now, in seconds since 1970. */
  expire(epoch: number): void {
    this.clock.seconds = Math.max(this.clock.seconds, epoch);
    this.clock.isIdle = true;
    this.datagrams?.expire();
    for (const waiter of this.waiters) waiter.expire();
  }

  /** Reports the datagram conversations that are left unfinished. */
  end(): void {
    this.datagrams?.finish();
  }

  private dissector(): DatagramDissector {
    const { clock, waiters, emit } = this;
    const { protocols, hops = false } = this.options;
    this.datagrams ??= new DatagramDissector({ protocols, emit, clock, waiters, taps: {}, showsRepeats: hops });
    return this.datagrams;
  }
}

/** The datagram side finds a conversation by addresses that lie in the packet's memory, so they follow the payload. */
function packetOf(from: Endpoint, to: Endpoint, payload: Uint8Array, moment: Moment): Packet {
  const addresses = [...hostBytes(from.host), ...hostBytes(to.host)];
  const packet = new Packet();
  packet.bytes = new Uint8Array(payload.length + addresses.length);
  packet.bytes.set(payload);
  packet.bytes.set(addresses, payload.length);
  packet.view = new DataView(packet.bytes.buffer);
  packet.frame = moment as Frame;
  packet.end = packet.sourceAt = payload.length;
  packet.addressSize = addresses.length / 2;
  packet.destinationAt = packet.sourceAt + packet.addressSize;
  packet.sourcePort = from.port;
  packet.destinationPort = to.port;
  // Two equal datagrams in quick succession are not one that was captured twice.
  packet.ipId = moment.frame & 0xffff;
  return packet;
}
