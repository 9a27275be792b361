import type { CaptureEvent } from "../../engine/events.js";

/**
 * Only this many messages are checked, to bound the memory. An excerpt that lacks context nearly always fails sooner.
 */
const MAX_FINGERPRINTS = 1 << 16;

const float = new DataView(new ArrayBuffer(8));

function mix(hash: number, word: number): number {
  return Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
}

function mixBytes(hash: number, bytes: Uint8Array, start: number, end: number): number {
  let mixed = hash;
  for (let at = start; at < end; at++) mixed = (Math.imul(mixed, 0x01000193) + bytes[at]) | 0;
  return mix(mixed, end - start);
}

export function mixValue(hash: number, value: unknown): number {
  if (typeof value === "number") {
    float.setFloat64(0, value);
    return mix(mix(hash, float.getInt32(0)), float.getInt32(4));
  }
  if (value instanceof Uint8Array) return mixBytes(hash, value, 0, value.length);
  let mixed = hash;
  if (typeof value === "object" && value !== null)
    for (const part of Object.values(value)) mixed = mixValue(mixed, part);
  else for (let text = String(value), at = 0; at < text.length; at++) mixed = mix(mixed, text.charCodeAt(at));
  return mixed;
}

/** Only whole messages and whole files must come out of an excerpt unchanged, so other events have no fingerprint. */
function fingerprintOf(event: CaptureEvent): number | undefined {
  if (event.kind === "transfer" && event.complete) return mixValue(0, [event.src, event.dst, event.data]);
  if (event.kind !== "message" || event.missing > 0) return undefined;
  // The same bytes give other fields if a value that the conversation remembers is missing.
  const { src, dst, protocol, message, fields, bytes, start, end } = event;
  return mixBytes(mixValue(0, [src, dst, protocol, message, fields]), bytes, start, end);
}

/** The chosen messages and files, as hashes, to tell whether an excerpt decodes to all of them. */
export class Fingerprints {
  private counts = new Map<number, number>();
  private total = 0;
  private hasMessages = false;

  get isEmpty(): boolean {
    return this.counts.size === 0;
  }

  add(event: CaptureEvent): void {
    const fingerprint = this.total < MAX_FINGERPRINTS || event.kind === "transfer" ? fingerprintOf(event) : undefined;
    if (fingerprint === undefined) return;
    this.total++;
    this.hasMessages ||= event.kind === "message";
    this.counts.set(fingerprint, (this.counts.get(fingerprint) ?? 0) + 1);
  }

  remove(event: CaptureEvent): void {
    if (this.isEmpty || (event.kind === "message" && !this.hasMessages)) return;
    const fingerprint = fingerprintOf(event);
    if (fingerprint === undefined) return;
    const count = this.counts.get(fingerprint) ?? 0;
    if (count > 1) this.counts.set(fingerprint, count - 1);
    else this.counts.delete(fingerprint);
  }

  copy(): Fingerprints {
    return Object.assign(new Fingerprints(), this, { counts: new Map(this.counts) });
  }
}
