import { statSync } from "node:fs";
import { SingleBar } from "cli-progress";

/** Shorter runs show no bar. */
const DELAY_MS = 700;
const MEGABYTE = 1e6;

export class Progress {
  private readonly startTime = Date.now();
  private readonly total: number;
  private bar: SingleBar | undefined = undefined;

  constructor(paths: readonly string[]) {
    this.total = paths.reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
  }

  update(bytesRead: number): void {
    if (!this.bar && Date.now() - this.startTime > DELAY_MS) {
      this.bar = new SingleBar({
        format: "{bar} {percentage}%  {value} of {total} MB",
        barsize: 30,
        clearOnComplete: true,
        linewrap: true,
      });
      this.bar.start(Math.ceil(this.total / MEGABYTE), 0);
    }
    this.bar?.update(Math.floor(bytesRead / MEGABYTE));
  }

  stop(): void {
    this.bar?.stop();
  }
}
