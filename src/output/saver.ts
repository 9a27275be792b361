import type { ByteRange } from "../reassembly/span.js";
import type { ContentSchema } from "../schema/transfer-types.js";
import { Folder, writeAll } from "./folder.js";

export interface SaveJob {
  readonly stem: string;
  readonly extension: string;
  /** Empty for a whole file. */
  readonly missing: readonly ByteRange[];
  readonly content: ContentSchema | undefined;
}

export interface Saved {
  /** Null unless the file is whole. */
  readonly sha256: string | null;
  readonly files: readonly string[];
}

/** Hashes files and, given a folder, saves them there. Both threads of `extract` have one. */
export class Saver {
  readonly folder: Folder | undefined;
  private picture: { readonly digest: string; readonly png: Promise<Uint8Array> } | undefined = undefined;

  /** The hash is handed in, so that commands which need none do not load node:crypto. */
  constructor(
    readonly path: string | undefined,
    private readonly sha256: (bytes: Uint8Array) => string,
  ) {
    this.folder = path === undefined ? undefined : new Folder(path);
  }

  /** `data` may be overwritten as soon as this returns its promise. */
  async save({ stem, extension, missing, content }: SaveJob, data: Uint8Array): Promise<Saved> {
    const { folder } = this;
    const digest = missing.length ? null : this.sha256(data);
    if (!folder) return { sha256: digest, files: [] };
    const files = [folder.save(stem, extension, (fd) => writeAround(fd, data, missing))];
    if (digest && content?.format === "grid") {
      // A host sends every client the same map, so the last picture is kept.
      if (this.picture?.digest !== digest) {
        const cells = data.slice();
        this.picture = {
          digest,
          png: import("./grid-png.js").then(({ gridPng }) => gridPng(cells, content.width, content.colors)),
        };
      }
      const png = await this.picture.png;
      files.push(folder.save(stem, "png", (fd) => writeAll(fd, png)));
    }
    return { sha256: digest, files };
  }
}

/** Each part goes to its own offset, and a hole takes no room on disk. */
function writeAround(fd: number, data: Uint8Array, holes: readonly ByteRange[]): void {
  let start = 0;
  for (const [holeStart, holeEnd] of [...holes, [data.length, data.length]]) {
    writeAll(fd, data.subarray(start, holeStart), start);
    start = holeEnd;
  }
}
