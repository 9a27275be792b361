import { transferStem } from "../analysis/file-names.js";
import { rangeText } from "../analysis/transfer-facts.js";
import type { Transfer } from "../dissectors/events.js";
import { type Folder, writeAll } from "./folder.js";

const RANGES_IN_NAME = 2;

export interface Delivery {
  readonly transfer: Transfer;
  /** Null unless the transfer is complete. */
  readonly sha256: string | null;
  readonly files: readonly string[];
}

/** Hashes each transfer and, given a folder, saves it there. */
export class Deliveries {
  private readonly queue: Transfer[] = [];
  private picture: { readonly digest: string; readonly png: Uint8Array } | undefined;
  private lastFrame = 0;
  private countInFrame = 0;

  constructor(
    private readonly folder: Folder | undefined,
    private readonly onDelivery: (delivery: Delivery) => void,
  ) {}

  add(transfer: Transfer): void {
    this.queue.push(transfer);
  }

  /** Deals with the transfers added so far. */
  async drain(): Promise<void> {
    const { folder } = this;
    for (const transfer of this.queue.splice(0)) {
      const { sha256 } = await import("./digest.js");
      const digest = transfer.complete ? sha256(transfer.data) : null;
      const stem = this.stemOf(transfer);
      const files = folder ? this.save(folder, stem, transfer) : [];
      const picture = folder && digest && (await this.pictureOf(transfer, digest));
      if (picture) files.push(folder.save(stem, "png", (fd) => writeAll(fd, picture, 0)));
      this.onDelivery({ transfer, sha256: digest, files });
    }
  }

  /** A host sends every client the same map, so the last picture is kept. */
  private async pictureOf({ type, data }: Transfer, digest: string): Promise<Uint8Array | undefined> {
    const { content } = type.schema;
    if (content?.format !== "grid") return undefined;
    if (this.picture?.digest !== digest) {
      const { gridPng } = await import("./grid-png.js");
      this.picture = { digest, png: gridPng(data, content.width, content.colors) };
    }
    return this.picture.png;
  }

  private save(folder: Folder, stem: string, transfer: Transfer): string[] {
    const { data, missing } = transfer;
    if (transfer.complete) return [folder.save(stem, transfer.name, (fd) => writeAll(fd, data, 0))];
    const ranges = [
      ...missing.slice(0, RANGES_IN_NAME).map(rangeText),
      ...(missing.length > RANGES_IN_NAME ? ["etc"] : []),
    ];
    const file = folder.save(`${stem}_${transfer.name}_missing_${ranges.join("_")}`, "partial", (fd) => {
      // Each part goes to its own offset, and a hole takes no room on disk.
      let start = 0;
      for (const [holeStart, holeEnd] of [...missing, [data.length, data.length]]) {
        writeAll(fd, data.subarray(start, holeStart), start);
        start = holeEnd;
      }
    });
    return [file];
  }

  private stemOf(transfer: Transfer): string {
    this.countInFrame = transfer.frame === this.lastFrame ? this.countInFrame + 1 : 1;
    this.lastFrame = transfer.frame;
    return transferStem(transfer, this.countInFrame);
  }
}
