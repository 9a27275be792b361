import { CaptureError } from "./errors.js";
import type { Frame } from "./frame.js";
import { CaptureReader } from "./reader.js";

export interface CaptureFile {
  /** For messages; empty if its errors name it themselves. */
  readonly name: string;
  /** The unpacked bytes, from the start. A chunk need only be valid until the next is asked for. */
  open(): AsyncIterable<Uint8Array>;
  /** It can be opened only once, so its times are not known beforehand. */
  readonly isLive?: boolean;
}

export interface FileEnd {
  /** Why the file could not be read to its end, with its name. */
  readonly fault: CaptureError | undefined;
  /** Packets that the capturing program says it dropped. */
  readonly dropped: number;
}

/** A file that is being read, a chunk at a time. Its frames are numbered from 1. */
export class OpenFile implements FileEnd {
  isEnded = false;
  fault: CaptureError | undefined = undefined;
  private readonly chunks: AsyncIterator<Uint8Array>;
  private readonly reader: CaptureReader;

  constructor(
    private readonly file: CaptureFile,
    onFrame: (frame: Frame) => void,
  ) {
    this.chunks = file.open()[Symbol.asyncIterator]();
    this.reader = new CaptureReader(onFrame);
  }

  get dropped(): number {
    return this.reader.dropped;
  }

  /** The frames of the chunk before are no longer valid. */
  async readChunk(): Promise<void> {
    try {
      const { done, value } = await this.chunks.next();
      this.isEnded = done === true;
      if (done) this.reader.end();
      else this.reader.write(value);
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      this.isEnded = true;
      this.fault = error.inFile(this.file.name);
    }
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }
}
