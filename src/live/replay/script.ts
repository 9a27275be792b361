// One recorded conversation, as a capture or JSON lines give it.
import { ANSWERER, CALLER, type Side } from "../../engine/live-decoder.js";
import type { Closing } from "../../engine/live-end.js";
import type { Protocol } from "../../schema/model.js";
import type { Transport } from "../sockets.js";

const MAX_PACKETS = 50_000;
const MAX_BYTES = 8 << 20;
const NOTHING_TO_PLAY =
  "it holds no messages on TCP or UDP; on an unusual port, name the protocol, as in -d tcp.port==5000,NAME";

/** A file that cannot be played. The message names the line or the frame. */
export class ScriptError extends Error {
  override readonly name = "ScriptError";
}

/** A datagram, or one message of a stream. */
export interface ScriptPacket {
  readonly side: Side;
  /** Seconds, on the recording's clock. */
  readonly at: number;
  /** Its frame in a capture, or its line in JSON lines. */
  readonly place: number;
  readonly bytes: Uint8Array;
}

export interface Script {
  readonly protocol: Protocol;
  readonly protocols: readonly Protocol[];
  readonly transport: Transport;
  /** The recorded addresses of the caller and the answerer. */
  readonly ends: readonly [string, string];
  readonly placeName: "frame" | "line";
  /** When the connection opened, or else the time of the first packet. */
  readonly startsAt: number;
  readonly packets: readonly ScriptPacket[];
  readonly ending: { readonly side: Side; readonly at: number; readonly closing: Closing } | undefined;
  /** How many conversations there were to choose from. */
  readonly choices: number;
}

export interface Sighting {
  readonly src: string;
  readonly dst: string;
  readonly at: number;
  readonly place: number;
}

const portOf = (end: string): number => Number(/:(\d+)$/.exec(end)?.[1]);

/** A conversation while its file is being read. `Content` is what each message has to send. */
export class Draft<Content> {
  readonly items: (Sighting & { readonly content: Content })[] = [];
  size = 0;
  /** Why it cannot be played. */
  fault: string | undefined = undefined;
  opening: Sighting | undefined = undefined;
  ending: (Sighting & { readonly closing: Closing }) | undefined = undefined;

  /** The caller is who opened it; or else who does not have the protocol's port; or else who spoke first. */
  endsFor(protocol: Protocol, transport: Transport): [string, string] {
    const { src, dst } = this.opening ?? this.items[0];
    const hasPort = (end: string): boolean => protocol.schema.on[transport]?.includes(portOf(end)) ?? false;
    return !this.opening && hasPort(src) && !hasPort(dst) ? [dst, src] : [src, dst];
  }

  /** The parts of a script that do not depend on where it was read from. */
  outline(protocol: Protocol, transport: Transport): Omit<Script, "protocols" | "placeName" | "packets" | "choices"> {
    const ends = this.endsFor(protocol, transport);
    const { ending } = this;
    return {
      protocol,
      transport,
      ends,
      startsAt: (this.opening ?? this.items[0]).at,
      ending: ending && { side: sideOf(ending, ends), at: ending.at, closing: ending.closing },
    };
  }
}

export const sideOf = ({ src }: Sighting, [caller]: readonly string[]): Side => (src === caller ? CALLER : ANSWERER);

/** Sorts what a file holds into conversations, and picks the one to play. */
export class Drafts<Content> {
  private readonly latest = new Map<string, Draft<Content>>();
  private readonly spoken: Draft<Content>[] = [];
  private packets = 0;
  private bytes = 0;

  /** With `wanted`, a host or a host and port, only its conversations are kept. */
  constructor(private readonly wanted: string | undefined) {}

  get count(): number {
    return this.spoken.length;
  }

  of({ src, dst }: Pick<Sighting, "src" | "dst">): Draft<Content> | undefined {
    return this.latest.get(keyOf(src, dst));
  }

  /** Takes a TCP connection's change of state. */
  state(state: unknown, sighting: Sighting): void {
    if (state === "opened") this.begin(sighting, sighting);
    const draft = this.of(sighting);
    if (draft && (state === "closed" || state === "reset")) draft.ending ??= { ...sighting, closing: state };
  }

  add(sighting: Sighting, content: Content, size: number): void {
    const draft = this.of(sighting) ?? this.begin(sighting, undefined);
    if (!draft) return;
    const { src, dst, at, place } = sighting;
    if (draft.items.push({ src, dst, at, place, content }) === 1) this.spoken.push(draft);
    draft.size += size;
    this.bytes += size;
    this.countPacket();
  }

  /** The conversation with the most bytes, which in a session of many is the one in which something happened. */
  largest(): Draft<Content> {
    if (this.spoken.length === 0)
      throw new ScriptError(this.wanted ? `it holds no messages to or from ${this.wanted}` : NOTHING_TO_PLAY);
    const draft = this.spoken.reduce((a, b) => (b.size > a.size ? b : a));
    if (draft.fault) throw new ScriptError(draft.fault);
    return draft;
  }

  private begin({ src, dst }: Sighting, opening: Sighting | undefined): Draft<Content> | undefined {
    const { wanted } = this;
    const isWanted = (end: string): boolean => end === wanted || end.replace(/^\[|\]?:\d+$/g, "") === wanted;
    if (wanted !== undefined && !isWanted(src) && !isWanted(dst)) return undefined;
    const draft = new Draft<Content>();
    draft.opening = opening;
    this.latest.set(keyOf(src, dst), draft);
    this.countPacket();
    return draft;
  }

  private countPacket(): void {
    if (++this.packets <= MAX_PACKETS && this.bytes <= MAX_BYTES) return;
    throw new ScriptError(
      `a replay holds at most ${MAX_PACKETS} messages and ${MAX_BYTES >> 20} MB; choose one conversation, or take a part with podwire cut`,
    );
  }
}

const keyOf = (src: string, dst: string): string => (src < dst ? `${src} ${dst}` : `${dst} ${src}`);

/** Messages that came in one frame go in one datagram again. `frames` has each packet's frame, where that is known. */
export function joinDatagrams(packets: readonly ScriptPacket[], frames: readonly unknown[]): ScriptPacket[] {
  const joined: ScriptPacket[] = [];
  for (const [index, packet] of packets.entries()) {
    const last = joined.at(-1);
    const isSameDatagram =
      last?.side === packet.side && frames[index] !== undefined && frames[index] === frames[index - 1];
    if (isSameDatagram) joined[joined.length - 1] = { ...last, bytes: Buffer.concat([last.bytes, packet.bytes]) };
    else joined.push(packet);
  }
  return joined;
}
