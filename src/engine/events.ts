import type { Frame, Moment } from "../capture/frame.js";
import type { Endpoint } from "../net/address.js";
import type { ByteRange } from "../reassembly/span.js";
import type { TcpState } from "../reassembly/tcp/connection.js";
import type { Fields, TransferType } from "../schema/model.js";
import type { Readable } from "../schema/tree.js";
import type { StreamEvidence } from "./stream/stream-evidence.js";

let flowCount = 0;

/** One direction of a conversation. All its events share this object. */
export class Flow {
  readonly id: number = flowCount++;
  readonly reverse: Flow;
  /** At least as many bytes as the capture has missed so far. */
  lostBytes = 0;
  /** Only the other end's acknowledgements show that it carries anything. */
  isUnseen = false;
  /** Set on a captured TCP stream, where a resend can contradict what was read. */
  evidence: StreamEvidence | undefined = undefined;

  constructor(
    /** "tcp", "udp", or the name of a protocol's own kind of address. */
    readonly transport: string,
    readonly src: Endpoint,
    readonly dst: Endpoint,
    reverse?: Flow,
  ) {
    this.reverse = reverse ?? new Flow(transport, dst, src, this);
  }
}

interface FlowEvent extends Moment {
  readonly src: string;
  readonly dst: string;
  readonly protocol: string;
  readonly flow: Flow;
}

/** A message that another one is the payload of. */
export interface Layer extends Readable {
  readonly outer: Layer | undefined;
}

/** How many messages lie around the payload of this one, itself included. */
export function depthOf(innermost: Layer | undefined): number {
  let depth = 0;
  for (let layer = innermost; layer; layer = layer.outer) depth++;
  return depth;
}

export interface Message extends FlowEvent, Readable {
  readonly kind: "message";
  readonly message: string;
  /** Built from its bytes when first asked for. */
  readonly fields: Fields;
  /** What is wrong with it. `fields` then holds what could be read. */
  malformed: string | undefined;
  /** That is all that is wrong with it. */
  hasBadChecksum: boolean;
  /** A name that no record bears out: its own, by its schema, or one that follows from an unknown message's place. */
  inferred: string | undefined;
  /** Where the bytes begin that no field claims; `end` if there are none. */
  readonly claimedEnd: number;
  /** The flow's `lostBytes` when this message was read. */
  lostBefore: number;
  /** The innermost message around it. */
  carrier: Layer | undefined;
  /** The UDP ends of the tunnel packet that it was seen in. */
  hop: Flow | undefined;
  /** It has been given before. Such messages come only with the `hops` option. */
  repeat: "copy" | "resend" | undefined;
}

/** One direction of a connection on datagrams. */
export interface LinkStatistics {
  readonly packets: number;
  readonly reliable: number;
  readonly resends: number;
  /** The most reliable messages that were unacknowledged at once. */
  readonly windowPeak: number;
  /** 0 if the schema does not say. */
  readonly windowSize: number;
  /** From a message to its ack, both as the capture saw them; resent messages are left out. */
  readonly roundTripMs: { readonly min: number; readonly mean: number; readonly max: number } | null;
}

export interface Connection extends FlowEvent {
  readonly kind: "connection";
  /** `src` is the end that opened, tried, closed or reset it, or that resends. `ended` is silence, or the end of the capture. */
  readonly state: TcpState | "ended";
  /** Requests sent, where none was answered; or how often a stalled segment has been sent. */
  readonly attempts?: number;
  /** Of a connection on datagrams that is over: from `src`, and towards it. */
  readonly sent?: LinkStatistics;
  readonly received?: LinkStatistics;
}

/** A file that was sent in chunks, whole or not. */
export interface Transfer extends FlowEvent {
  readonly kind: "transfer";
  /** "egg" or "map". */
  readonly name: string;
  readonly type: TransferType;
  readonly first: Moment;
  readonly size: number;
  readonly complete: boolean;
  readonly missing: readonly ByteRange[];
  /** The parts of `missing` that the capture holds only damaged, or in copies that differ. */
  readonly doubtful: readonly ByteRange[];
  /** In what its chunks differ from those that the schema expects, such as "chunks are numbered from 1". */
  readonly differences: readonly string[];
  /** The file. The missing ranges hold nothing of it. */
  readonly data: Uint8Array;
}

export type Severity = "error" | "warning" | "note";

export interface Finding extends Moment {
  readonly kind: "finding";
  readonly code: string;
  readonly severity: Severity;
  readonly text: string;
  readonly hint: string;
  readonly protocol?: string;
  readonly flow?: Flow;
  /** How many bytes of the flow could not be decoded. */
  readonly lostBytes?: number;
}

/** What a finding says, without its place. */
export type FindingText = Pick<Finding, "code" | "severity" | "text" | "hint" | "lostBytes">;

export type CaptureEvent = Frame | Message | Connection | Transfer | Finding;

/** Nothing more will come in this direction. */
export interface FlowEnd extends Moment {
  readonly kind: "flow-end";
  readonly flow: Flow;
}

/** What dissectors produce, before transfers are put together from it. */
export type RawEvent = CaptureEvent | FlowEnd;
export type Emit = (event: RawEvent) => void;

export type ConnectionFacts = Pick<Connection, "attempts" | "sent" | "received">;

export function connectionEvent(
  state: Connection["state"],
  protocol: string,
  flow: Flow,
  { frame, time }: Moment,
  { attempts, sent, received }: ConnectionFacts = {},
): Connection {
  return {
    kind: "connection",
    frame,
    time,
    src: flow.src.text,
    dst: flow.dst.text,
    protocol,
    state,
    attempts,
    sent,
    received,
    flow,
  };
}

export function findingAt({ frame, time }: Moment, facts: Omit<Finding, "kind" | "frame" | "time">): Finding {
  return { kind: "finding", frame, time, ...facts };
}

/** "1 byte", "7,514 bytes". */
export function counted(count: number, noun: string): string {
  return `${count < 1000 ? count : String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}
