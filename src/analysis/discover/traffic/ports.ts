// Gathers the TCP and UDP traffic that no protocol takes, and makes groups of messages of the busiest ports.
import { type Moment, momentOf } from "../../../capture/frame.js";
import type { Owner } from "../../../engine/capture-decoder.js";
import { connectionEvent, Flow } from "../../../engine/events.js";
import { portClass, type UndecodedConversation, type UndecodedTraffic } from "../../../engine/undecoded.js";
import { ipEndpoint } from "../../../net/address.js";
import { FlowKey, FlowTable } from "../../../net/flow-table.js";
import type { Packet } from "../../../net/packet.js";
import { grouped } from "../../../schema/grouped.js";
import type { Filter } from "../../filter/filter.js";
import { secondsBetween } from "../../moments.js";
import { sum } from "../statistics.js";
import { inferStructure } from "../structure/structure.js";
import { type Framing, inferFraming, type Stream, spansOf } from "./framing.js";
import type { Group } from "./groups.js";
import { Budget, Sampler, type Seen } from "./sampler.js";

export const MAX_PORTS = 4;
/** A port with fewer packets, or with less than this share of the busiest one's, is not looked into. */
const MIN_PACKETS = 5;
const MIN_SHARE = 0.05;
const MAX_CONVERSATIONS = 256;
const PACKETS_BETWEEN_CLEARINGS = 4096;
/** Messages that are cut from the segments of one port. A segment can hold hundreds. */
const MAX_FRAMED = 16_384;

type Transport = UndecodedConversation["transport"];

interface Weighed extends Seen {
  /** How many it stands for, once its conversation's sample is complete. */
  readonly weight?: number;
}

interface Payload extends Weighed {
  /** TCP's number for its first byte. */
  readonly sequence: number;
}

interface Conversation {
  /** From the end that was seen first. */
  readonly flow: Flow;
  /** That end's side in the table's key. */
  readonly side: number;
  readonly sampler: Sampler;
  /** It may yet find its protocol. */
  candidate: Owner | undefined;
}

export interface PortTraffic {
  readonly transport: Transport;
  readonly port: number;
  readonly packets: number;
}

/** A direction's segments as runs of bytes with no gap. What is resent is left out. */
function streamsOf(segments: readonly Payload[]): (Stream & { readonly segments: readonly Payload[] })[] {
  const runs: Payload[][] = [];
  let next: number | undefined;
  for (const segment of segments.toSorted((a, b) => (a.sequence - b.sequence) | 0)) {
    const gap = next === undefined ? 1 : (segment.sequence - next) | 0;
    if (gap < 0) continue;
    if (gap > 0) runs.push([]);
    runs[runs.length - 1].push(segment);
    next = segment.sequence + segment.bytes.length;
  }
  return runs.map((run) => {
    const bytes = new Uint8Array(sum(run, (segment) => segment.bytes.length));
    let end = 0;
    const ends = run.map((segment) => {
      bytes.set(segment.bytes, end);
      end += segment.bytes.length;
      return end;
    });
    return { bytes, ends, segments: run };
  });
}

/** Each message takes the ends and the time of the segment that completes it. */
function messagesIn(streams: ReturnType<typeof streamsOf>, framing: Framing): Weighed[] {
  const trimmed = framing.by === "terminator" ? framing.bytes.length : 0;
  return streams.flatMap((stream) => {
    let last = 0;
    return spansOf(stream, framing)
      .slice(0, Math.ceil(MAX_FRAMED / streams.length))
      .map(({ start, end }) => {
        while (stream.ends[last] < end) last++;
        const { id, moment, sender, receiver, isFromClient, weight } = stream.segments[last];
        return {
          bytes: stream.bytes.subarray(start, end - trimmed),
          id,
          moment,
          sender,
          receiver,
          isFromClient,
          weight,
        };
      });
  });
}

function framed(segments: readonly Payload[]): { messages: Weighed[]; framing: Framing } {
  const streams = [...grouped(segments, ({ sender, receiver }) => `${sender} ${receiver}`).values()].flatMap(streamsOf);
  const framing = inferFraming(
    streams,
    (guess) => inferStructure(messagesIn(streams, guess).slice(0, 256), {}).style.endian,
  );
  return { messages: messagesIn(streams, framing).sort((a, b) => a.id - b.id), framing };
}

export class Ports {
  private readonly key = new FlowKey();
  private readonly tables = { tcp: new FlowTable<Conversation>(), udp: new FlowTable<Conversation>() };
  private readonly budget = new Budget();
  private nextId = 0;
  private packets = 0;
  private isCrowded = false;

  /** The filter sees a packet's ends and time, as it would a connection's. */
  constructor(private readonly filter?: Filter) {}

  /** For the decoder's `undecoded` tap. */
  readonly add = (packet: Packet, transport: Transport, candidate: Owner | undefined): void => {
    const { bytes, start, end, missing, sequence } = packet;
    if (end === start || missing > 0) return;
    const conversation = this.conversationOf(packet, transport);
    conversation.candidate = candidate;
    const flow = this.key.side === conversation.side ? conversation.flow : conversation.flow.reverse;
    if (this.filter && !this.filter(connectionEvent("opened", transport, flow, packet.frame))) return;
    const { sampler } = conversation;
    // In a crowd, most conversations are forgotten after one packet, so that one is not worth copying.
    if (!sampler.wants(bytes, start, end) || (this.isCrowded && sampler.count === 1)) return;
    const { src, dst } = flow;
    const [id, moment] = [this.nextId++, momentOf(packet.frame)];
    const payload: Payload = {
      bytes: new Uint8Array(bytes.subarray(start, end)),
      id,
      moment,
      sequence,
      sender: src.text,
      receiver: dst.text,
    };
    sampler.keep(payload);
  };

  /** `traffic` says which end of each conversation is the server. */
  choose(traffic: UndecodedTraffic): { busiest: Group[]; passedOver: PortTraffic[] } {
    const kept = new Map<string, Conversation>();
    for (const table of Object.values(this.tables)) {
      for (const each of table.values().filter(({ candidate, sampler }) => !candidate?.isWanted && sampler.size > 0))
        for (const { transport, src, dst } of [each.flow, each.flow.reverse])
          kept.set(`${transport} ${src.text} ${dst.text}`, each);
    }
    const found = traffic.conversations.flatMap(({ transport, client, server }) => {
      const conversation = kept.get(`${transport} ${client.text} ${server.text}`);
      return conversation ? { ...conversation, transport, ends: [server, client] } : [];
    });
    // Of two ports that look alike, the one that more conversations have is the server's, whichever end spoke first.
    const uses = grouped(
      found.flatMap(({ transport, ends }) => ends.map(({ port }) => `${transport} ${port}`)),
      String,
    );
    const withServers = found.map((each) => {
      const [first, second] = each.ends.map(({ port }) => uses.get(`${each.transport} ${port}`)?.length ?? 0);
      const isAlike = portClass(each.ends[0].port) === portClass(each.ends[1].port);
      return { ...each, server: each.ends[each.transport === "udp" && isAlike && second > first ? 1 : 0] };
    });
    const ports = [...grouped(withServers, ({ transport, server }) => `${transport} ${server.port}`).values()]
      .map((conversations) => {
        const [{ transport, server }] = conversations;
        return {
          transport,
          port: server.port,
          packets: sum(conversations, ({ sampler }) => sampler.count),
          conversations,
        };
      })
      .sort((a, b) => b.packets - a.packets);
    const busiest = ports
      .slice(0, MAX_PORTS)
      .filter(({ packets }) => packets >= Math.max(MIN_PACKETS, MIN_SHARE * ports[0].packets));
    const groups = busiest.map(({ conversations, ...port }) => {
      const payloads = conversations.flatMap(({ sampler, server }) =>
        [...sampler.weights].map(([sample, weight]) =>
          Object.assign(sample as Payload, { isFromClient: sample.sender !== server.text, weight }),
        ),
      );
      return groupOf(
        port,
        payloads.sort((a, b) => a.id - b.id),
      );
    });
    for (const table of Object.values(this.tables)) table.retain(() => false);
    return { busiest: groups, passedOver: ports.slice(busiest.length) };
  }

  private conversationOf(packet: Packet, transport: Transport): Conversation {
    const table = this.tables[transport];
    // A busy conversation may begin after quieter ones have used up the memory.
    if (++this.packets % PACKETS_BETWEEN_CLEARINGS === 0 && this.budget.isSpent) this.forgetLeastBusy(table);
    this.key.loadPacket(packet);
    let conversation = table.get(this.key);
    if (!conversation) {
      if (table.size >= MAX_CONVERSATIONS) this.forgetLeastBusy(table);
      const [src, dst] = endsOf(packet);
      conversation = {
        flow: new Flow(transport, src, dst),
        side: this.key.side,
        sampler: new Sampler(this.budget),
        candidate: undefined,
      };
      table.set(this.key, conversation);
    }
    return conversation;
  }

  private forgetLeastBusy(table: FlowTable<Conversation>): void {
    const worth = ({ candidate, sampler }: Conversation): number =>
      candidate?.isWanted ? 0 : sampler.count + sampler.size / 2;
    this.isCrowded = true;
    const forgotten = new Set(
      table
        .values()
        .sort((a, b) => worth(a) - worth(b))
        .slice(0, table.size / 2),
    );
    for (const { sampler } of forgotten) sampler.release();
    table.retain((conversation) => !forgotten.has(conversation));
  }
}

function endsOf({
  bytes,
  sourceAt,
  destinationAt,
  addressSize,
  sourcePort,
  destinationPort,
}: Packet): ReturnType<typeof ipEndpoint>[] {
  return [
    ipEndpoint(bytes, sourceAt, addressSize, sourcePort),
    ipEndpoint(bytes, destinationAt, addressSize, destinationPort),
  ];
}

/** Puts the messages of all of a port's conversations in one sampler, each linked to those before it. */
function groupOf({ transport, port }: PortTraffic, payloads: readonly Payload[]): Group {
  const { messages, framing } = transport === "tcp" ? framed(payloads) : { messages: payloads, framing: undefined };
  const sampler = new Sampler(new Budget());
  const latest = new Map<string, number>();
  const start: Moment = payloads[0].moment;
  for (const [id, { bytes, moment, sender, receiver, isFromClient, weight }] of messages.entries()) {
    const [way, back] = [`${sender} ${receiver}`, `${receiver} ${sender}`];
    const answers = latest.get(back);
    const follows = latest.has(way) ? Math.max(latest.get(way) as number, answers ?? 0) : answers;
    latest.set(way, id);
    if (sampler.wants(bytes, 0, bytes.length, weight))
      sampler.keep({
        bytes,
        id,
        moment,
        sender,
        receiver,
        isFromClient,
        answers,
        follows,
        seconds: secondsBetween(start, moment),
      });
  }
  return { origin: { transport, port, framing }, sampler };
}
