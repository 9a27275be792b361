import { join, sep } from "node:path";
import { headlineText, missingText, rangeText } from "../analysis/transfer-facts.js";
import { counted } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { ByteWriter } from "./byte-writer.js";
import type { Delivery } from "./deliveries.js";
import { jsonText } from "./json-fields.js";
import { transferFacts } from "./json-lines.js";
import type { Paint } from "./paint.js";
import type { SavedStream } from "./stream-files.js";

/** A line for each file that `extract` finds. */
export class ExtractListing {
  private readonly prefix: string;

  constructor(
    private readonly out: ByteWriter,
    private readonly isJson: boolean,
    private readonly paint: Paint,
    folder?: string,
  ) {
    this.prefix = folder === undefined ? "" : join(folder, sep);
  }

  delivery({ transfer, headline, sha256, files }: Delivery): void {
    const paths = files.map((file) => this.prefix + file);
    if (this.isJson) {
      const { kind, frame, time, src, dst } = transfer;
      this.out.text(
        `${jsonText({ kind, frame, time, src, dst, ...transferFacts(transfer, sha256, headline), files: paths })}\n`,
      );
      return;
    }
    const state = sha256
      ? this.paint("quiet", `sha256=${sha256}`)
      : this.paint("error", `INCOMPLETE, ${missingText(transfer)}`);
    this.line(transfer.name, transfer, transfer.size, [headlineText(headline), state], paths);
  }

  stream(stream: SavedStream): void {
    const { frame, time, src, dst, size, gaps, missingBytes, conflicts, doubtful, file } = stream;
    const files = file ? [this.prefix + file] : [];
    if (this.isJson) {
      const record = {
        kind: "transfer",
        frame,
        time,
        src,
        dst,
        protocol: "tcp",
        name: "stream",
        size,
        complete: !missingBytes && doubtful.length === 0,
        gaps,
        conflicts,
        doubtful: doubtful.length > 0 ? doubtful : undefined,
        files,
      };
      this.out.text(`${jsonText(record)}\n`);
      return;
    }
    const places = gaps.map((gap) => `${gap.size} at ${gap.offset}`).join(", ");
    const remarks = [
      `from ${src}`,
      missingBytes ? this.paint("error", `INCOMPLETE, ${counted(missingBytes, "byte")} left out: ${places}`) : "",
      doubtful.length ? this.paint("error", `DOUBTFUL at ${doubtful.map(rangeText).join(", ")}`) : "",
      conflicts ? this.paint("warning", counted(conflicts, "conflicting segment")) : "",
    ];
    this.line("stream", stream, size, remarks, files);
  }

  private line(
    name: string,
    { frame, dst }: { frame: number; dst: string },
    size: number,
    remarks: string[],
    paths: string[],
  ): void {
    const columns = [
      `frame ${String(frame).padEnd(6)}`,
      `${this.paint("message", name)} to ${this.paint("address", dst.padEnd(16))}`,
      `${String(size).padStart(6)} bytes`,
      ...remarks,
      ...paths.map((path) => this.paint("good", printable(path))),
    ];
    this.out.text(`${columns.filter(Boolean).join("  ")}\n`);
  }
}
