import { join } from "node:path";
import type { Transfer } from "../../engine/events.js";
import { Deliveries } from "../../output/deliveries.js";
import { sha256 } from "../../output/digest.js";
import { Saver } from "../../output/saver.js";
import { attempt, explained, tell } from "../status.js";
import type { Session } from "./session.js";

/** Saves the files that a session's traffic carries, whole or not, as `extract` does. */
export class Saving {
  /** Resolves, once the files so far are on disk, to whether that went well. */
  settled = Promise.resolve(true);
  private readonly deliveries: Deliveries;
  private readonly what: string;

  constructor(folder: string) {
    this.what = `save in ${folder}`;
    const saver = attempt(this.what, () => new Saver(folder, sha256));
    this.deliveries = new Deliveries(saver, ({ files }) => tell(`saved ${join(folder, files[0])}`));
  }

  watch(session: Session): void {
    session.watch((event) => event.kind === "transfer" && this.save(event, session));
  }

  private save(file: Transfer, { fail }: Session): void {
    this.deliveries.add(file);
    this.settled = this.settled
      .then(() => this.deliveries.drain())
      .then(
        () => true,
        (error) => {
          fail(explained(this.what, error));
          return false;
        },
      );
  }
}
