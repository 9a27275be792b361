// The fields of Wireshark's own dissectors that podwire has too: frame, eth, ip, ipv6, tcp and udp.
import type { CaptureEvent, Flow } from "../../engine/events.js";
import type { FrameDetail, FrameFacts } from "../../engine/frame-log.js";
import { plans } from "../../engine/layers/plan.js";
import { formatMac } from "../../net/address.js";
import { ACK, FIN, PSH, RST, SYN } from "../../net/packet.js";
import { nanosOf, type TimeContext } from "./times.js";
import { type FieldEntry, type Kind, type Operand, PRESENT, type Scalar, type Values } from "./values.js";

const UDP_HEADER_LENGTH = 8;
const MAC_SIZE = 6;
const TCP_FLAGS = { fin: FIN, syn: SYN, reset: RST, push: PSH, ack: ACK };

export type FactsReader = (event: CaptureEvent) => FrameFacts | undefined;

export interface StockContext extends TimeContext {
  /** Asks for a detail of every frame to be kept, for the field of this name. */
  facts(detail: FrameDetail, field: string): FactsReader;
  /** Frames are filtered too, and they have no flow. */
  readonly hasFrameEvents: boolean;
}

type Macs = NonNullable<FrameFacts["macs"]>;
type Ends = Pick<Flow, "src" | "dst">;

/** The TCP or UDP ends: of the tunnel packet, for a message that came through one. */
function ipFlow(event: CaptureEvent): Flow | undefined {
  if (event.kind === "frame") return undefined;
  const flow = (event.kind === "message" && event.hop) || event.flow;
  return flow?.transport === "tcp" || flow?.transport === "udp" ? flow : undefined;
}

/** A source, a destination, and a name for either. */
function endFields<Source>(
  names: readonly string[],
  kind: Kind,
  sourceOf: (name: string) => (event: CaptureEvent) => Source | undefined,
  src: (source: Source) => Scalar,
  dst: (source: Source) => Scalar,
): FieldEntry[] {
  return [src, dst, (source: Source) => [src(source), dst(source)]].map((pick, index) => [
    names[index],
    () => {
      const find = sourceOf(names[index]);
      const read = (event: CaptureEvent): Values => {
        const source = find(event);
        return source && pick(source);
      };
      return { kind, read };
    },
  ]);
}

function factField(
  context: StockContext,
  name: string,
  kind: Kind,
  detail: FrameDetail,
  pick: (facts: FrameFacts, event: CaptureEvent) => Values,
): FieldEntry {
  const make = (): Operand => {
    const factsOf = context.facts(detail, name);
    const read = (event: CaptureEvent): Values => {
      const facts = factsOf(event);
      return facts && pick(facts, event);
    };
    return { kind, read };
  };
  return [name, make];
}

function frameFields(context: StockContext): FieldEntry[] {
  const [, content] = factField(context, "frame", "bytes", "bytes", ({ bytes }) => bytes);
  const epoch = ({ time }: CaptureEvent): Values => (time ? nanosOf(time) : undefined);
  const relative = ({ time }: CaptureEvent): Values =>
    time ? nanosOf(time) - nanosOf(context.start() ?? time) : undefined;
  return [
    ["frame", () => ({ kind: "presence", read: () => PRESENT, content })],
    ["frame.number", () => ({ kind: "number", read: ({ frame }) => frame })],
    ["frame.time", () => ({ kind: "time", read: epoch })],
    ["frame.time_epoch", () => ({ kind: "seconds", read: epoch })],
    ["frame.time_relative", () => ({ kind: "seconds", read: relative })],
    factField(context, "frame.time_delta", "seconds", "deltas", ({ previousTime }, { time }) =>
      time ? nanosOf(time) - nanosOf(previousTime ?? time) : undefined,
    ),
    factField(context, "frame.len", "number", "headers", ({ wireLength }) => wireLength),
    factField(context, "frame.cap_len", "number", "headers", ({ capturedLength }) => capturedLength),
  ];
}

/** The addresses of the frame, and of any that a carrier holds as its payload. */
function macsIn(event: CaptureEvent, facts: FrameFacts | undefined): Macs[] {
  const inner: Macs[] = [];
  for (let layer = event.kind === "message" ? event.carrier : undefined; layer; layer = layer.outer) {
    if (layer.type.payload?.as !== "ethernet") continue;
    const at = layer.start + (plans.get(layer.type).payload?.start(layer) ?? 0);
    inner.unshift({ dst: formatMac(layer.bytes, at), src: formatMac(layer.bytes, at + MAC_SIZE) });
  }
  return facts?.macs ? [facts.macs, ...inner] : inner;
}

function ethernetFields(context: StockContext): FieldEntry[] {
  const field = (name: string, kind: Kind, pick: (macs: Macs) => Scalar[]): FieldEntry => {
    const make = (): Operand => {
      const factsOf = context.facts("link", name);
      return { kind, read: (event) => macsIn(event, factsOf(event)).flatMap(pick) };
    };
    return [name, make];
  };
  return [
    field("eth", "presence", () => [PRESENT]),
    field("eth.src", "address", ({ src }) => [src]),
    field("eth.dst", "address", ({ dst }) => [dst]),
    field("eth.addr", "address", ({ src, dst }) => [dst, src]),
  ];
}

/** The layer's name alone, and its ends. */
function layerFields(context: StockContext, layer: "ip" | "ipv6" | "tcp" | "udp"): FieldEntry[] {
  const isIp = layer === "ip" || layer === "ipv6";
  const holds = (transport: string | undefined, { src }: Ends): boolean =>
    isIp ? (src.text[0] === "[") === (layer === "ipv6") : transport === layer;
  const endsOf = (name: string) => {
    const factsOf = context.hasFrameEvents ? context.facts("ends", name) : undefined;
    return (event: CaptureEvent): Ends | undefined => {
      const flow = ipFlow(event);
      if (flow) return holds(flow.transport, flow) ? flow : undefined;
      const facts = event.kind === "frame" ? factsOf?.(event) : undefined;
      return facts?.ends && holds(facts.transport, facts.ends) ? facts.ends : undefined;
    };
  };
  const key = isIp ? "host" : "port";
  return [
    [layer, () => ({ kind: "presence", read: endsOf(layer) })],
    ...endFields(
      (isIp ? ["src", "dst", "addr"] : ["srcport", "dstport", "port"]).map((end) => `${layer}.${end}`),
      isIp ? "address" : "number",
      endsOf,
      ({ src }) => src[key],
      ({ dst }) => dst[key],
    ),
  ];
}

/** A finding, or the end of a connection by silence, can be dated by a frame of some other conversation. */
function isOwnFrame({ sourcePort, destinationPort }: FrameFacts, event: CaptureEvent): boolean {
  if (event.kind === "frame" || event.kind === "message") return true;
  const flow = ipFlow(event);
  if (!flow) return event.flow !== undefined;
  const { src, dst } = flow.src.port === sourcePort ? flow : flow.reverse;
  return src.port === sourcePort && dst.port === destinationPort;
}

function transportFields(context: StockContext, transport: "tcp" | "udp"): FieldEntry[] {
  const field = (name: string, kind: Kind, detail: FrameDetail, pick: (facts: FrameFacts) => Values): FieldEntry =>
    factField(context, `${transport}.${name}`, kind, detail, (facts, event) =>
      facts.transport === transport && isOwnFrame(facts, event) ? pick(facts) : undefined,
    );
  const shared = [
    field("stream", "number", `${transport} streams`, ({ stream }) => stream),
    field("payload", "bytes", "payload", ({ payload }) => payload),
  ];
  if (transport === "udp")
    return [...shared, field("length", "number", "headers", ({ payloadLength }) => payloadLength + UDP_HEADER_LENGTH)];
  return [
    ...shared,
    field("len", "number", "headers", ({ payloadLength }) => payloadLength),
    ...Object.entries(TCP_FLAGS).map(([name, bit]) =>
      field(`flags.${name}`, "number", "headers", ({ tcpFlags }) => (tcpFlags & bit ? 1 : 0)),
    ),
  ];
}

export function stockFields(context: StockContext): FieldEntry[] {
  return [
    ...frameFields(context),
    ...ethernetFields(context),
    ...(["ip", "ipv6", "tcp", "udp"] as const).flatMap((layer) => layerFields(context, layer)),
    ...transportFields(context, "tcp"),
    ...transportFields(context, "udp"),
  ];
}
