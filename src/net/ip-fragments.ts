import { type Moment, momentOf } from "../capture/frame.js";
import { type Checksum, checksumOf } from "./checksum.js";

export const MAX_DATAGRAM_LENGTH = 65_535;
export const MAX_FRAGMENTS_PER_DATAGRAM = 256;
export const MAX_PENDING_DATAGRAMS = 1024;
export const MAX_PENDING_BYTES = 4 * 1024 * 1024;
/** What a held fragment costs beyond its bytes. */
export const FRAGMENT_OVERHEAD = 400;
export const MAX_AGE_SECONDS = 30;
/** Too few for a 16-bit identification to come round again, and a limit for captures without times. */
export const MAX_AGE_FRAMES = 30_000;

export interface Fragment {
  /** The source address, then the destination address. */
  readonly addresses: Uint8Array;
  readonly id: number;
  readonly protocol: number;
  readonly offset: number;
  /** On the wire; `data` is shorter in a sliced frame. */
  readonly length: number;
  readonly data: Uint8Array;
  readonly isLast: boolean;
}

export interface Datagram {
  /** The two addresses, then the payload as far as it was captured without a hole. */
  readonly bytes: Uint8Array;
  readonly addressSize: number;
  readonly missing: number;
  /** The frames of its fragments. */
  readonly frames: readonly number[];
  readonly protocol: number;
}

interface Pending {
  readonly began: Moment;
  /** In order of arrival. */
  readonly fragments: Fragment[];
  readonly frames: number[];
  heldBytes: number;
}

/** Joins IPv4 and IPv6 fragments. Where two copies differ, the TCP or UDP checksum decides, or there is no datagram. */
export class FragmentReassembler {
  /** Oldest first. */
  private readonly pending = new Map<string, Pending>();
  private heldBytes = 0;

  /** Copies what it keeps. Returns the datagram that this fragment completes. */
  add(fragment: Fragment, now: Moment): Datagram | undefined {
    if (fragment.offset + fragment.length > MAX_DATAGRAM_LENGTH) return undefined;
    const key = keyOf(fragment);
    const entry = this.entryFor(key, now);
    if (entry.fragments.some((held) => covers(held, fragment))) return undefined;

    entry.fragments.push({ ...fragment, addresses: fragment.addresses.slice(), data: fragment.data.slice() });
    entry.frames.push(now.frame);
    const cost = fragment.data.length + FRAGMENT_OVERHEAD;
    entry.heldBytes += cost;
    this.heldBytes += cost;

    const datagram = choose(entry);
    // A datagram that fails its checksum may hold a stale fragment, whose successor is yet to come.
    if ((datagram && checksumOfDatagram(datagram) !== "failed") || entry.fragments.length >= MAX_FRAGMENTS_PER_DATAGRAM)
      this.drop(key, entry);
    this.dropOldest();
    return datagram;
  }

  private entryFor(key: string, now: Moment): Pending {
    const known = this.pending.get(key);
    if (known && !isStale(known.began, now)) return known;
    if (known) this.drop(key, known);
    const entry: Pending = { began: momentOf(now), fragments: [], frames: [], heldBytes: 0 };
    this.pending.set(key, entry);
    return entry;
  }

  private dropOldest(): void {
    for (const [key, entry] of this.pending) {
      if (this.pending.size <= MAX_PENDING_DATAGRAMS && this.heldBytes <= MAX_PENDING_BYTES) return;
      this.drop(key, entry);
    }
  }

  private drop(key: string, entry: Pending): void {
    this.pending.delete(key);
    this.heldBytes -= entry.heldBytes;
  }
}

function keyOf({ addresses, id, protocol }: Fragment): string {
  // In IPv6 only the first fragment's protocol counts.
  const isIpv4 = addresses.length === 8;
  return `${addresses.join()} ${id} ${isIpv4 ? protocol : ""}`;
}

function isStale(began: Moment, now: Moment): boolean {
  if (now.frame - began.frame > MAX_AGE_FRAMES) return true;
  return now.time !== null && began.time !== null && Math.abs(now.time.since(began.time)) > MAX_AGE_SECONDS;
}

function covers(held: Fragment, fragment: Fragment): boolean {
  return (
    held.offset === fragment.offset &&
    held.isLast === fragment.isLast &&
    held.length >= fragment.length &&
    fragment.data.every((byte, n) => byte === held.data[n])
  );
}

function checksumOfDatagram({ bytes, addressSize, missing, protocol }: Datagram): Checksum {
  const view = new DataView(bytes.buffer);
  return checksumOf(
    { view, addressSize, sourceAt: 0, transportAt: 2 * addressSize, end: bytes.length, missing },
    protocol,
  );
}

/** Some receivers keep the first copy of an overlap and some the last, so both readings are tried. */
function choose({ fragments, frames }: Pending): Datagram | undefined {
  const first = assemble(fragments, frames);
  const last = assemble(fragments.toReversed(), frames);
  if (!first || !last) return undefined;
  const agree = first.bytes.length === last.bytes.length && first.bytes.every((byte, n) => byte === last.bytes[n]);
  if (agree) return first;
  const sound = [first, last].filter((datagram) => checksumOfDatagram(datagram) === "sound");
  return sound.length === 1 ? sound[0] : undefined;
}

/** Where fragments overlap, the one that comes first in the list counts. */
function assemble(fragments: readonly Fragment[], frames: readonly number[]): Datagram | undefined {
  const tail = fragments.find((fragment) => fragment.isLast);
  if (!tail) return undefined;
  const length = tail.offset + tail.length;
  const byOffset = fragments.toSorted((a, b) => a.offset - b.offset);
  if (reach(byOffset, (fragment) => fragment.length) < length) return undefined;
  const captured = Math.min(
    length,
    reach(byOffset, (fragment) => fragment.data.length),
  );
  const { addresses, protocol } = byOffset[0];
  const bytes = new Uint8Array(addresses.length + captured);
  bytes.set(addresses);
  for (const { offset, data } of fragments.toReversed()) {
    if (offset < captured) bytes.set(data.subarray(0, captured - offset), addresses.length + offset);
  }
  return { bytes, addressSize: addresses.length / 2, missing: length - captured, frames, protocol };
}

/** How far the fragments get from offset 0 without a hole. */
function reach(byOffset: readonly Fragment[], lengthOf: (fragment: Fragment) => number): number {
  let end = 0;
  for (const fragment of byOffset) {
    if (fragment.offset > end) break;
    end = Math.max(end, fragment.offset + lengthOf(fragment));
  }
  return end;
}
