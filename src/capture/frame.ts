/** A point in time, kept as two integers because a double cannot hold nanoseconds since 1970. */
export class Timestamp {
  constructor(
    readonly seconds: number,
    readonly nanos: number,
  ) {}

  /** Seconds since 1970, to about a microsecond. */
  get epoch(): number {
    return this.seconds + this.nanos / 1e9;
  }

  /** Seconds from `earlier` to this time. */
  since(earlier: Timestamp): number {
    return this.seconds - earlier.seconds + (this.nanos - earlier.nanos) / 1e9;
  }

  /** UTC with nine decimals. */
  toString(): string {
    return `${new Date(this.seconds * 1000).toISOString().slice(0, -4)}${String(this.nanos).padStart(9, "0")}Z`;
  }

  toJSON(): string {
    return this.toString();
  }
}

/** A place in the capture. */
export interface Moment {
  /** Wireshark's frame number, counted from 1 across all files. */
  readonly frame: number;
  /** Null where the file holds no time. */
  readonly time: Timestamp | null;
}

/** One captured packet: `bytes[start .. start + capturedLength]`. */
export interface Frame extends Moment {
  readonly kind: "frame";
  readonly capturedLength: number;
  readonly wireLength: number;
  readonly linkType: number;
  /** The pcapng interface that saw the packet; 0 in a pcap. Files of different taps are 65,536 apart. */
  readonly interfaceId: number;
  readonly bytes: Uint8Array;
  /** The same memory as `bytes`, at the same offsets. */
  readonly view: DataView;
  readonly start: number;
}

/** Keeps the place without keeping a frame's bytes alive. */
export function momentOf({ frame, time }: Moment): Moment {
  return { frame, time };
}
