import { type Moment, momentOf } from "../capture/frame.js";
import type { CaptureEvent, Flow, Message } from "../engine/events.js";
import { detach } from "../engine/message.js";
import { valuesAt } from "../schema/field-values.js";
import { memoize } from "../schema/memoize.js";
import { type Field, findPath, type MessageType } from "../schema/model.js";
import { compileSelector } from "../schema/reader.js";

/** Routine messages of one type that brought no news. */
export interface Run {
  readonly first: Message;
  last: Moment;
  count: number;
  readonly flows: Set<Flow>;
}

export interface FoldedView {
  write(event: CaptureEvent): void;
  writeRun(run: Run): void;
}

const MAX_FLOWS_IN_RUN = 1000;
const watchers = memoize((type: MessageType) => {
  const chains = (type.schema.routine ?? []).map((path) => findPath(type.fields, path) as Field[]);
  return { chains, select: compileSelector(type, chains) };
});

function stateText(value: unknown): string {
  const isSingle = typeof value !== "object" || value instanceof Uint8Array;
  return isSingle ? String(value) : `[${Object.values(value as object).map(stateText)}]`;
}

/** The values whose change makes a routine message news. */
export function routineStateOf(message: Message): string {
  const { type, bytes, start, end, context, missing } = message;
  const { chains, select } = watchers(type);
  if (chains.length === 0) return "";
  const fields = select(bytes, start, end, context, missing) ?? message.fields;
  return chains.map((chain) => stateText(valuesAt(fields, chain))).join(";");
}

/** Passes on what is news, and counts the rest: polls that got the same answer, and a game's steady chatter. */
export class Folding {
  private readonly states = new WeakMap<Flow, Map<MessageType, string>>();
  private readonly runs = new Map<MessageType, Run>();

  /** `keep` gives a message that stays valid while it waits in a run. */
  constructor(
    private readonly view: FoldedView,
    private readonly keep: (message: Message) => Message = detach,
  ) {}

  /** The oldest message that is counted but not yet shown. */
  get pending(): Message | undefined {
    return this.runs.values().next().value?.first;
  }

  write(event: CaptureEvent): void {
    if (event.kind !== "message" || this.isNews(event)) {
      this.flush();
      this.view.write(event);
      return;
    }
    const run = this.runs.get(event.type) ?? { first: this.keep(event), last: event, count: 0, flows: new Set() };
    this.runs.set(event.type, run);
    run.last = momentOf(event);
    run.count++;
    if (run.flows.size < MAX_FLOWS_IN_RUN) run.flows.add(event.flow);
  }

  flush(): void {
    for (const run of this.runs.values()) {
      if (run.count === 1) this.view.write(run.first);
      else this.view.writeRun(run);
    }
    this.runs.clear();
  }

  private isNews(message: Message): boolean {
    const { type, flow, malformed, claimedEnd, end } = message;
    if (!type.schema.routine || malformed || claimedEnd < end) return true;
    const state = routineStateOf(message);
    const states = this.states.get(flow) ?? new Map();
    if (states.get(type) === state) return false;
    this.states.set(flow, states.set(type, state));
    return true;
  }
}
