import type { Observer } from "../observer.js";
import type { Roster } from "../roster.js";
import type { Lanes } from "./lanes.js";
import type { Scope } from "./scope.js";

export interface PageContext {
  readonly scope: Scope;
  readonly roster: Roster;
  readonly lanes: Lanes;
  /** Names an address by the part that it plays, such as "player 2". The roster's names come first. */
  readonly name: (address: string, role: string) => void;
}

/** What a game adds to the report. It sees each event before the lanes do. */
export interface PagePart extends Observer {
  /** Data for the game's own view, by protocol. It goes into the page as JSON. */
  readonly facts?: () => Readonly<Record<string, unknown>>;
}
