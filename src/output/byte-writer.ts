import type { Timestamp } from "../capture/frame.js";

/** Output is handed on once it passes this size. */
const FLUSH_AT = 256 * 1024;
/** What may be written between two calls of `checkRoom`. Text and bytes of any size make their own room. */
const SLACK = 256 * 1024;
const SHORT_TEXT = 100;
const PIECE = 16 * 1024;
const SECONDS_PER_DAY = 86400;
const encoder = new TextEncoder();

/** The four hex digits of two bytes, the low byte's first, worked out for all four at once. */
function hexDigits(pair: number): number {
  const spread = (pair | (pair << 8)) & 0x00ff00ff;
  const nibbles = ((spread >>> 4) | (spread << 8)) & 0x0f0f0f0f;
  const isLetter = ((nibbles + 0x06060606) >>> 4) & 0x01010101;
  return (nibbles + 0x30303030 + Math.imul(isLetter, 39)) | 0;
}

const DIGIT_PAIRS = Uint16Array.from({ length: 100 }, (_, n) => (48 + Math.floor(n / 10)) | ((48 + (n % 10)) << 8));

const snippetBytes = new Uint8Array(PIECE);
const snippetView = new DataView(snippetBytes.buffer);

/** Short text, encoded once for writing many times. */
export class Snippet {
  readonly length: number;
  /** Eight bytes each, read as a little-endian double. Only a DEL in the text could make one a NaN. */
  readonly words: number[] = [];

  constructor(text: string) {
    this.length = (encoder.encodeInto(`${text}       `, snippetBytes).written - 7) | 0;
    for (let at = 0; at < this.length; at += 8) this.words.push(snippetView.getFloat64(at, true));
  }
}

const SPACES = new Snippet("        ");

/** Builds UTF-8 output without making strings of it first, which is most of what makes a timeline fast. */
export class ByteWriter {
  readonly bytes = new Uint8Array(FLUSH_AT + SLACK);
  readonly view = new DataView(this.bytes.buffer);
  at = 0;
  private day = Number.NaN;
  private date = new Snippet("");

  /** `sink` must be done with the bytes when it returns. */
  constructor(private readonly sink: (bytes: Uint8Array) => void) {}

  flush(): void {
    const size = this.at;
    this.at = 0;
    if (size > 0) this.sink(this.bytes.subarray(0, size));
  }

  checkRoom(): void {
    if (this.at > FLUSH_AT) this.flush();
  }

  byte(code: number): void {
    this.bytes[this.at++] = code;
  }

  snippet({ words, length }: Snippet): void {
    const { view, at } = this;
    for (let n = 0; n < words.length; n++) view.setFloat64(at + 8 * n, words[n], true);
    this.at = at + length;
  }

  text(text: string): void {
    this.checkRoom();
    // For short ASCII, a loop is faster than the call into the encoder.
    const { bytes } = this;
    const limit = text.length < SHORT_TEXT ? text.length : 0;
    let done = 0;
    for (let { at } = this; done < limit && text.charCodeAt(done) < 128; done++) bytes[at++] = text.charCodeAt(done);
    this.at += done;
    for (let rest = text.slice(done); rest.length > 0; ) {
      this.checkRoom();
      const { read, written } = encoder.encodeInto(rest, this.bytes.subarray(this.at, this.at + SLACK / 4));
      this.at = (this.at + written) | 0;
      rest = rest.slice(read);
    }
  }

  /** A whole number. */
  integer(value: number): void {
    if (value >= 0 && value < 10) this.bytes[this.at++] = 48 + value;
    else this.longInteger(value);
  }

  private longInteger(value: number): void {
    if (value >= 0 && value <= 0x7fffffff) this.digits(value, digitCount(value));
    else if (value < 0) {
      this.byte(45);
      this.integer(-value);
    } else {
      this.integer(Math.floor(value / 1e9));
      this.digits(value % 1e9, 9);
    }
  }

  /** A whole number from 0, in a column of at most 8 characters. */
  rightAligned(value: number, width: number): void {
    this.snippet(SPACES);
    this.at -= SPACES.length - Math.max(0, width - digitCount(value));
    this.integer(value);
  }

  hex(source: Uint8Array, from = 0, to: number = source.length): void {
    const { view } = this;
    const words = to - from > SHORT_TEXT ? new DataView(source.buffer, source.byteOffset) : undefined;
    for (let n = from | 0; n < to; ) {
      this.checkRoom();
      const stop = Math.min(to, n + PIECE) | 0;
      let at = this.at | 0;
      for (; words && n + 4 <= stop; n += 4, at += 8) {
        const word = words.getInt32(n, true);
        view.setInt32(at, hexDigits(word & 0xffff), true);
        view.setInt32(at + 4, hexDigits(word >>> 16), true);
      }
      for (; n < stop; n++, at += 2) view.setUint16(at, hexDigits(source[n]), true);
      this.at = at;
    }
  }

  /** An unsigned number as `0x` and twice `size` digits. */
  hexNumber(value: number, size: number): void {
    this.view.setUint16(this.at, 0x7830, true);
    for (let n = 0; n < size; n++)
      this.view.setUint16(this.at + 2 * (size - n), hexDigits((value >>> (8 * n)) & 0xff), true);
    this.at += 2 + 2 * size;
  }

  /** As `Timestamp.toString` gives it. */
  isoTime(time: Timestamp): void {
    const day = Math.floor(time.seconds / SECONDS_PER_DAY);
    if (day !== this.day) {
      this.day = day;
      this.date = new Snippet(time.toString().replace(/T.*/, "T"));
    }
    this.snippet(this.date);
    this.timeOfDay(time, 9);
    this.byte(0x5a);
  }

  timeOfDay({ seconds, nanos }: Timestamp, decimals: 6 | 9): void {
    const { view, at } = this;
    const ofDay = (seconds - Math.floor(seconds / SECONDS_PER_DAY) * SECONDS_PER_DAY) | 0;
    view.setInt32(at, DIGIT_PAIRS[(ofDay / 3600) | 0] | (0x3a << 16), true);
    view.setInt32(at + 3, DIGIT_PAIRS[((ofDay / 60) | 0) % 60] | (0x3a << 16), true);
    view.setInt32(at + 6, DIGIT_PAIRS[ofDay % 60] | (0x2e << 16), true);
    this.at = at + 9;
    this.digits(decimals === 9 ? nanos : (nanos / 1000) | 0, decimals);
  }

  private digits(value: number, count: number): void {
    const { view, at } = this;
    let rest = value | 0;
    let end = at + count;
    for (; end - at >= 2; end -= 2) {
      const higher = (rest / 100) | 0;
      view.setUint16(end - 2, DIGIT_PAIRS[rest - higher * 100], true);
      rest = higher;
    }
    if (end > at) this.bytes[at] = 48 + rest;
    this.at = at + count;
  }
}

function digitCount(value: number): number {
  if (value < 1e5) return value < 100 ? (value < 10 ? 1 : 2) : value < 1e3 ? 3 : value < 1e4 ? 4 : 5;
  return value < 1e7 ? (value < 1e6 ? 6 : 7) : value < 1e8 ? 8 : value < 1e9 ? 9 : 10;
}

let scratch: { readonly out: ByteWriter; readonly decoder: InstanceType<typeof TextDecoder>; text: string } | undefined;

/** What `write` writes, as a string. Calls must not be nested. */
export function written(write: (out: ByteWriter) => void): string {
  const state = scratch ?? {
    out: new ByteWriter((bytes) => {
      state.text += state.decoder.decode(bytes);
    }),
    decoder: new TextDecoder("utf-8", { ignoreBOM: true }),
    text: "",
  };
  scratch = state;
  state.text = "";
  write(state.out);
  state.out.flush();
  return state.text;
}
