import { type Frame, type Moment, momentOf } from "../capture/frame.js";
import type { FileEnd } from "../capture/open-file.js";
import { PacketDecoder } from "../net/decoder.js";
import { ETHER_TYPE_IPX } from "../net/link.js";
import { type Arp, type Packet, type PacketHandler, RST } from "../net/packet.js";
import { dropResetCause } from "../net/transport.js";
import { Clock, type Waiter } from "../reassembly/clock.js";
import { TcpAssembler } from "../reassembly/tcp/assembler.js";
import type { TcpConnection } from "../reassembly/tcp/connection.js";
import { StreamContext } from "../reassembly/tcp/context.js";
import type { Protocol } from "../schema/model.js";
import { type CaptureEvent, counted, type Emit, findingAt } from "./events.js";
import type { FrameLog } from "./frame-log.js";
import { FrameOrder } from "./frame-order.js";
import type { Datagram, DatagramTaps, Surroundings } from "./layers/datagram.js";
import { frameOf } from "./layers/datagram.js";
import { DatagramDissector } from "./layers/datagram-dissector.js";
import type { Layers } from "./layers/layers.js";
import { tcpDissector } from "./stream/tcp-dissector.js";
import { AnswerInference } from "./transfers/answers.js";
import { TransferTracker } from "./transfers/tracker.js";
import { UndecodedCounter, type UndecodedTraffic } from "./undecoded.js";

const FRAMES_BETWEEN_EXPIRIES = 64;
const MAX_KINDS_OF_TRAFFIC = 64;

const FILE_FAULT_HINTS = {
  cut: "All before the cut was read. Stop dumpcap with Ctrl-C, and copy the file only after it has stopped.",
  damaged: "All before the damage was read. Copy the file again, in binary mode.",
  stopped: "All that was captured until then was read.",
};

export interface DecoderOptions {
  readonly protocols: readonly Protocol[];
  /** Adds an event for every packet. */
  readonly frames?: boolean;
  /** Gives a datagram message each time it is seen: at every relay hop, and when it is resent. */
  readonly hops?: boolean;
  /** Faster, but an event's bytes are valid only until the callback returns. */
  readonly lendsBytes?: boolean;
}

/** A conversation that carries one of the protocols, or may yet turn out to. */
export interface Owner {
  readonly isWanted: boolean;
}

const ON_THE_LINK: Owner = { isWanted: true };

/** Views below the level of events. */
export interface Taps extends DatagramTaps {
  readonly arp?: (arp: Arp) => void;
  readonly owner?: (packet: Packet, owner: Owner) => void;
  /** Takes the packets that no protocol has taken. One may yet, and `candidate` then becomes wanted. */
  readonly undecoded?: (packet: Packet, transport: "tcp" | "udp", candidate: Owner | undefined) => void;
  /** Takes every TCP connection, whatever it carries. */
  readonly tcp?: (connection: TcpConnection) => void;
}

/** What is known of a capture as a whole. */
export interface CaptureFacts {
  /** The number of frames of each kind, the commonest first. */
  readonly traffic: readonly (readonly [what: string, frames: number])[];
  readonly first: Moment | undefined;
  readonly last: Moment;
  /** The first frame that was cut short by a snap length. */
  readonly sliced: (Moment & Pick<Frame, "capturedLength">) | undefined;
  /** Packets that the capturing program says it dropped. */
  readonly dropped: number;
  /** It holds one of the protocols. */
  readonly hasEvents: boolean;
  /** The TCP and UDP packets that no protocol took. */
  readonly undecoded: UndecodedTraffic;
}

/** "55 frames: 53 TCP, 2 ARP" */
export function trafficText({ traffic }: CaptureFacts): string {
  const total = traffic.reduce((sum, [, frames]) => sum + frames, 0);
  return (
    counted(total, "frame") + (total ? `: ${traffic.map(([what, frames]) => `${frames} ${what}`).join(", ")}` : "")
  );
}

/** Turns frames into events. It keeps no reference to a frame's bytes after `frame` returns. */
export class CaptureDecoder implements CaptureFacts {
  first: CaptureFacts["first"] = undefined;
  sliced: CaptureFacts["sliced"] = undefined;
  hasEvents = false;
  dropped = 0;
  /** Is given every frame before it is decoded. A filter sets this if it asks about frames. */
  frameLog: FrameLog | undefined = undefined;
  /** How many frames held what. */
  private readonly counts = { TCP: 0, UDP: 0, IPX: 0, ARP: 0, "other decoded": 0 };
  private readonly otherCounts = new Map<string, number>();
  private readonly undecodedCounter = new UndecodedCounter();
  private readonly clock = new Clock();
  private readonly waiters = new Set<Waiter>();
  private readonly order: FrameOrder;
  private readonly transfers: TransferTracker;
  private readonly assemblers: TcpAssembler[];
  /** Made for the first datagram, so that a capture without any does not pay for it. */
  private datagrams: DatagramDissector | undefined = undefined;
  private readonly surroundings: Surroundings;
  private readonly packets: PacketDecoder;
  private readonly innerDecoders: { readonly packets: PacketDecoder; readonly unread: Map<string, number> }[] = [];
  private depth = 0;
  private readonly emitsFrames: boolean;
  private nextExpiry = 0;
  private lastTime: Moment["time"] = null;

  constructor(
    onEvent: (event: CaptureEvent) => void,
    options: DecoderOptions,
    private readonly taps: Taps = {},
  ) {
    const answers = new AnswerInference(onEvent);
    this.order = new FrameOrder(this.waiters, (event) => answers.push(event));
    this.transfers = new TransferTracker((event) => this.order.push(event), options.lendsBytes ?? false);
    this.emitsFrames = options.frames ?? false;
    const emit: Emit = (event) => {
      this.hasEvents = true;
      this.transfers.push(event);
    };
    const { protocols } = options;
    const assemble = (accept: (connection: TcpConnection) => void): TcpAssembler =>
      new TcpAssembler(new StreamContext(this.clock, this.waiters), accept);
    const layers = (): Layers => this.dissector().layers;
    const dissect = tcpDissector(protocols, { emit, layers, lendsBytes: options.lendsBytes ?? false });
    this.assemblers = [dissect, ...(taps.tcp ? [taps.tcp] : [])].map(assemble);
    this.surroundings = {
      protocols,
      emit,
      taps,
      clock: this.clock,
      waiters: this.waiters,
      showsRepeats: options.hops ?? false,
      readEthernet: (frame) => this.readEthernet(frame),
    };
    this.packets = new PacketDecoder(this.handler(taps, this.counts, this.otherCounts));
  }

  get last(): Moment {
    return { frame: this.clock.frame, time: this.lastTime };
  }

  get traffic(): [what: string, frames: number][] {
    return [...Object.entries(this.counts), ...this.otherCounts]
      .filter(([, frames]) => frames > 0)
      .sort((a, b) => b[1] - a[1]);
  }

  get undecoded(): UndecodedTraffic {
    return this.undecodedCounter.traffic;
  }

  /** Takes the end of one of the capture's files. A cut or damaged one becomes a finding. */
  fileEnd({ fault, dropped }: FileEnd): void {
    this.dropped += dropped;
    if (!fault || fault.problem === "unreadable") return;
    const hint = FILE_FAULT_HINTS[fault.problem];
    this.order.push(findingAt(this.last, { code: "capture-cut", severity: "error", text: fault.message, hint }));
  }

  /** Says that a live capture has been quiet for `seconds` more, so that nothing waits for frames that are not coming. */
  idle(seconds: number): void {
    this.clock.seconds += seconds;
    this.clock.isIdle = true;
    this.datagrams?.expire();
    for (const waiter of this.waiters) waiter.expire();
    this.order.releaseAll();
  }

  /** Ends the capture, and reports what is left unfinished. */
  end(): void {
    for (const assembler of this.assemblers) assembler.finish();
    this.datagrams?.finish();
    this.transfers.finish(this.last);
    this.order.releaseAll();
  }

  frame(frame: Frame): void {
    this.clock.see(frame);
    this.frameLog?.add(frame);
    this.lastTime = frame.time;
    this.first ??= momentOf(frame);
    if (frame.capturedLength < frame.wireLength)
      this.sliced ??= { ...momentOf(frame), capturedLength: frame.capturedLength };
    if (this.emitsFrames) this.order.push(frame);
    this.datagrams?.expire();
    this.packets.decode(frame);
    if (this.waiters.size === 0) {
      if (this.order.isHolding) this.order.releaseAll();
    } else if (frame.frame >= this.nextExpiry) {
      for (const waiter of this.waiters) waiter.expire();
      this.order.releaseSettled();
      this.nextExpiry = frame.frame + FRAMES_BETWEEN_EXPIRIES + this.waiters.size;
    }
  }

  /** Reads a frame that a message carries. The frame around it has been counted, so this one is not. */
  private readEthernet(inner: Datagram): boolean {
    const datagrams = this.dissector();
    const { wrapper } = datagrams;
    // Each depth has a decoder of its own, because a packet is in use until all that it carries has been read.
    if (this.depth === this.innerDecoders.length) {
      const unread = new Map<string, number>();
      const handler = this.handler(this.taps, { ...this.counts }, unread);
      this.innerDecoders.push({ packets: new PacketDecoder(handler), unread });
    }
    const { packets, unread } = this.innerDecoders[this.depth++];
    unread.clear();
    datagrams.wrapper = inner;
    packets.decode(frameOf(inner));
    datagrams.wrapper = wrapper;
    this.depth--;
    return unread.size === 0;
  }

  private dissector(): DatagramDissector {
    this.datagrams ??= new DatagramDissector(this.surroundings);
    return this.datagrams;
  }

  private handler(taps: Taps, counts: CaptureDecoder["counts"], otherCounts: Map<string, number>): PacketHandler {
    const { assemblers, undecodedCounter } = this;
    const datagrams = (): DatagramDissector => this.dissector();
    const undecoded: NonNullable<Taps["undecoded"]> = (packet, transport, candidate) => {
      undecodedCounter.count(packet, transport, candidate);
      taps.undecoded?.(packet, transport, candidate);
    };
    return {
      tcp(packet: Packet): void {
        counts.TCP++;
        if (assemblers.length > 1) assemblers[1].segment(packet);
        if (packet.flags & RST) dropResetCause(packet);
        const connection = assemblers[0].segment(packet);
        if (connection && !connection.listener?.isWanted) undecoded(packet, "tcp", connection.listener);
        if (taps.owner && connection?.listener) taps.owner(packet, connection.listener);
      },
      udp(packet: Packet): void {
        counts.UDP++;
        const conversation = datagrams().udp(packet);
        if (!conversation?.isWanted) undecoded(packet, "udp", conversation);
        if (taps.owner && conversation) taps.owner(packet, conversation);
      },
      ipx(packet: Packet): void {
        counts.IPX++;
        if (datagrams().onLink(ETHER_TYPE_IPX, packet)) taps.owner?.(packet, ON_THE_LINK);
      },
      takes(etherType: number, packet: Packet): boolean {
        const isTaken = datagrams().onLink(etherType, packet);
        if (isTaken) counts["other decoded"]++;
        if (isTaken) taps.owner?.(packet, ON_THE_LINK);
        return isTaken;
      },
      arp(arp: Arp): void {
        counts.ARP++;
        taps.arp?.(arp);
      },
      other(what: string): void {
        const kind = otherCounts.has(what) || otherCounts.size < MAX_KINDS_OF_TRAFFIC ? what : "other";
        otherCounts.set(kind, (otherCounts.get(kind) ?? 0) + 1);
      },
    };
  }
}
