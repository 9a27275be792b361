import { BoundedMap } from "../../analysis/bounded-map.js";
import { integers, isType } from "../../analysis/known-messages.js";
import type { MessageHandler } from "../../analysis/observer.js";
import type { Roster } from "../../analysis/roster.js";
import { SlotCache } from "../../analysis/slot-cache.js";
import { clockText, namesText, type Row, type SummaryPart } from "../../analysis/summary/part.js";
import type { Moment } from "../../capture/frame.js";
import { counted, type Flow } from "../../engine/events.js";
import { grouped } from "../../schema/grouped.js";
import { fieldAt, type MessageType } from "../../schema/model.js";

const MAX_CHANGES_KEPT = 200;
const CHANGES_SHOWN = 5;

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

function historyText({ changes, changeCount }: PodHistory): string {
  const shown = changes
    .slice(0, CHANGES_SHOWN)
    .map(({ time, state, name }) => `${clockText(time)} ${name ?? `state ${state}`}`);
  return [...shown, ...(changeCount > shown.length ? [counted(changeCount - shown.length, "more change")] : [])].join(
    " > ",
  );
}

/** The states that each pod reports. */
export class PodStates implements SummaryPart {
  readonly key = "pods";
  readonly title = "Pod states";
  readonly rowsShown = 6;
  readonly omitted = 0;
  private readonly histories = new BoundedMap(
    (address: string): PodHistory => ({ address, name: undefined, state: undefined, changeCount: 0, changes: [] }),
  );
  private readonly historyOf = new SlotCache(({ src }: Flow) =>
    Object.assign(this.histories.obtain(src.text), { name: this.roster.nameOf(src) }),
  );

  constructor(private readonly roster: Roster) {}

  get list(): PodHistory[] {
    return [...this.histories.values()];
  }

  rows(): Row[] {
    return [...grouped(this.list, historyText)].map(([history, pods]) => ({
      cells: [
        namesText(
          this.roster,
          pods.map(({ address }) => address),
        ),
        history,
      ],
    }));
  }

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
