import type { Moment } from "../../capture/frame.js";
import type { Flow } from "../../engine/events.js";
import { fieldAt, type MessageType } from "../../schema/model.js";
import { BoundedMap } from "../bounded-map.js";
import { integers, isType } from "../known-messages.js";
import type { MessageHandler, Observer } from "../observer.js";
import type { Roster } from "../roster.js";
import { SlotCache } from "../slot-cache.js";

const MAX_CHANGES_KEPT = 200;

export interface StateChange extends Moment {
  readonly state: number;
  /** Where the value has one. */
  readonly name: string | undefined;
}

export interface PodHistory {
  readonly address: string;
  name: string | undefined;
  state: number | undefined;
  changeCount: number;
  readonly changes: StateChange[];
}

/** The states that each pod reports. */
export class PodStates implements Observer {
  readonly histories = new BoundedMap(
    (address: string): PodHistory => ({ address, name: undefined, state: undefined, changeCount: 0, changes: [] }),
  );
  private readonly historyOf = new SlotCache(({ src }: Flow) =>
    Object.assign(this.histories.obtain(src.text), { name: this.roster.nameOf(src) }),
  );

  constructor(private readonly roster: Roster) {}

  messages(type: MessageType): MessageHandler | undefined {
    if (!isType(type, "l4", "StateResponse")) return undefined;
    const names = fieldAt(type.fields, "applicationState").enum;
    return ({ flow, fields, frame, time }) => {
      const history = this.historyOf.get(flow);
      const state = integers(fields).applicationState;
      if (state === history.state || state === undefined) return;
      history.state = state;
      if (history.changeCount++ < MAX_CHANGES_KEPT) history.changes.push({ frame, time, state, name: names?.[state] });
    };
  }
}
