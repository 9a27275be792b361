import { type Moment, Timestamp } from "../capture/frame.js";
import { builtInProtocols } from "../dissectors/protocols.js";
import type { CaptureEvent } from "../engine/events.js";
import { LiveDecoder, otherSide, type Side } from "../engine/live-decoder.js";
import type { Address, Closing } from "../engine/live-end.js";
import { plainMessage } from "../engine/message.js";
import { endpointAt } from "../net/address.js";
import type { Protocol } from "../schema/model.js";
import { endpointsOf } from "./endpoints.js";
import { RecordedConnection, Recording, SEGMENT_SIZE } from "./recording.js";

const EXPIRY_MS = 1000;

export interface WiretapOptions {
  /** From `loadProtocols`; the default is the built-in ones. */
  readonly protocols?: readonly Protocol[];
  /** Takes the events of both directions. */
  readonly onEvent?: (event: CaptureEvent) => void;
  /** Takes the blocks of a pcapng file, as they are made. */
  readonly record?: (block: Uint8Array) => void;
}

export interface TappedConnection {
  /** Returns the events that these bytes complete. */
  data(side: Side, bytes: Uint8Array): CaptureEvent[];
  close(side: Side, closing: Closing): void;
}

function wallClock(): Timestamp {
  const micros = Math.floor((performance.timeOrigin + performance.now()) * 1000);
  return new Timestamp(Math.floor(micros / 1e6), (micros % 1e6) * 1000);
}

/** Decodes and records live traffic. Conversations that share a wiretap share a timeline. */
export class Wiretap {
  readonly protocols: readonly Protocol[];
  /** The start of the timeline. */
  first: Moment | undefined = undefined;
  private readonly decoder: LiveDecoder;
  private readonly recording: Recording | undefined;
  private events: CaptureEvent[] = [];
  private frames = 0;
  private expiry: NodeJS.Timeout | undefined = undefined;

  constructor(private readonly options: WiretapOptions = {}) {
    this.protocols = options.protocols ?? builtInProtocols();
    const keep = (event: CaptureEvent): void =>
      void this.events.push(event.kind === "message" ? plainMessage(event) : event);
    this.decoder = new LiveDecoder(keep, { protocols: this.protocols });
    this.recording = options.record && new Recording(options.record);
  }

  connection(protocol: Protocol, caller: Address, answerer: Address): TappedConnection {
    const opened = wallClock();
    const recorded = this.recording && new RecordedConnection(this.recording, [caller, answerer], opened);
    const decoded = this.decoder.connection(protocol, endpointAt(caller), endpointAt(answerer), this.moment(opened));
    const isClosed = [false, false];
    this.handOut();
    return {
      data: (side, bytes) => {
        const time = wallClock();
        for (let at = 0; at < bytes.length && !isClosed[side]; at += SEGMENT_SIZE) {
          const segment = bytes.subarray(at, at + SEGMENT_SIZE);
          recorded?.data(side, segment, time);
          decoded.data(side, segment, this.moment(time));
        }
        return this.handOut();
      },
      close: (side, closing) => {
        if (isClosed[side] && (closing === "closed" || isClosed[otherSide(side)])) return;
        isClosed[side] = true;
        isClosed[otherSide(side)] ||= closing === "reset";
        const time = wallClock();
        recorded?.close(side, closing, time);
        decoded.close(side, closing, this.moment(time));
        this.handOut();
      },
    };
  }

  /** Returns the datagram's events. Without a protocol, the ports and the content choose one. */
  datagram(protocol: Protocol | undefined, from: Address, to: Address, bytes: Uint8Array): CaptureEvent[] {
    const time = wallClock();
    this.expiry ??= setInterval(() => this.expire(), EXPIRY_MS).unref();
    this.recording?.datagram(from, to, bytes, time);
    this.decoder.datagram(protocol, ...endpointsOf(from, to), bytes, this.moment(time));
    return this.handOut();
  }

  /** Where the next traffic will stand in the timeline. */
  nextMoment(): Moment {
    return { frame: this.frames + 1, time: wallClock() };
  }

  /** Reports what is left unfinished. */
  close(): void {
    clearInterval(this.expiry);
    this.expiry = undefined;
    this.decoder.end();
    this.handOut();
  }

  private expire(): void {
    this.decoder.expire(wallClock().epoch);
    this.handOut();
  }

  /** With a recording, frame numbers are those of its file. */
  private moment(time: Timestamp): Moment {
    this.frames = this.recording?.frames ?? this.frames + 1;
    this.first ??= { frame: this.frames, time };
    return { frame: this.frames, time };
  }

  private handOut(): CaptureEvent[] {
    const { events } = this;
    this.events = [];
    for (const event of events) this.options.onEvent?.(event);
    return events;
  }
}
