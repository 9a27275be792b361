import { joined } from "../capture/joined.js";
import { copyOf } from "./byte-pool.js";

const MAX_FRAGMENTS = 4096;
/** What the unfinished messages of one direction may take. Past either limit, the oldest is given up. */
const [MAX_BYTES, MAX_PENDING] = [2 << 20, 256];
/** What a held fragment costs beyond its bytes. */
const FRAGMENT_OVERHEAD = 200;
/** IDs come round again, so fragments this far apart are not taken for parts of one message. */
const MAX_PAUSE_SECONDS = 30;

interface Pending {
  readonly parts: Map<number, Uint8Array>;
  count: number;
  cost: number;
  lastSeconds: number;
}

const areSame = (a: Uint8Array, b: Uint8Array): boolean =>
  a.length === b.length && a.every((byte, at) => byte === b[at]);

/** Joins fragments that carry their message's ID, their index, and (some of them) their count. */
export class FragmentJoiner {
  /** The oldest first. */
  private readonly pending = new Map<string, Pending>();
  private cost = 0;
  private givenUp = 0;

  /** A count of 0 stands for one that this fragment does not tell. */
  static takes(index: number, count: number): boolean {
    return index >= 0 && index < (count || MAX_FRAGMENTS) && count <= MAX_FRAGMENTS;
  }

  /** Whether `finish` would find any message incomplete. */
  get hasUnfinished(): boolean {
    return this.pending.size > 0 || this.givenUp > 0;
  }

  /** Copies the bytes. Returns the whole message if they complete it, and "known" if they have come before. */
  add(id: string, index: number, count: number, bytes: Uint8Array, seconds: number): Uint8Array | "known" | undefined {
    let entry = this.pending.get(id);
    if (entry && !canJoin(entry, index, count, bytes, seconds)) entry = this.giveUp(id);
    if (entry?.parts.has(index)) return "known";
    entry ??= { parts: new Map(), count: 0, cost: 0, lastSeconds: 0 };
    this.pending.set(id, entry);
    entry.parts.set(index, copyOf(bytes, 0, bytes.length));
    entry.count ||= count;
    entry.lastSeconds = seconds;
    entry.cost += bytes.length + FRAGMENT_OVERHEAD;
    this.cost += bytes.length + FRAGMENT_OVERHEAD;
    if (entry.parts.size === entry.count) {
      this.remove(id);
      return wholeOf(entry);
    }
    for (const oldest of this.pending.keys()) {
      if (this.cost <= MAX_BYTES && this.pending.size <= MAX_PENDING) break;
      this.giveUp(oldest);
    }
    return undefined;
  }

  /** Returns how many messages were never completed. */
  finish(): number {
    for (const id of this.pending.keys()) this.giveUp(id);
    const { givenUp } = this;
    this.givenUp = 0;
    return givenUp;
  }

  private giveUp(id: string): undefined {
    this.givenUp++;
    this.remove(id);
  }

  private remove(id: string): void {
    this.cost -= this.pending.get(id)?.cost ?? 0;
    this.pending.delete(id);
  }
}

/** False if the fragment must be of a later message with the same ID. */
function canJoin(
  { parts, count: known, lastSeconds }: Pending,
  index: number,
  count: number,
  bytes: Uint8Array,
  seconds: number,
): boolean {
  const earlier = parts.get(index);
  if (seconds - lastSeconds > MAX_PAUSE_SECONDS || (earlier && !areSame(earlier, bytes))) return false;
  if (known > 0) return index < known && (count === 0 || count === known);
  return count === 0 || [...parts.keys()].every((each) => each < count);
}

function wholeOf({ parts, count }: Pending): Uint8Array {
  return joined(Array.from({ length: count }, (_, index) => parts.get(index) as Uint8Array));
}
