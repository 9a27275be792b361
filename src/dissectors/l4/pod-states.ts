import { BoundedMap } from "../../analysis/bounded-map.js";
import { integers, isType } from "../../analysis/known-messages.js";
import { type MutableMoment, secondsBetween, setMoment } from "../../analysis/moments.js";
import type { MessageHandler } from "../../analysis/observer.js";
import type { Roster } from "../../analysis/roster.js";
import { clockText, namesText, type Row, type SummaryPart } from "../../analysis/summary/part.js";
import { type Moment, momentOf } from "../../capture/frame.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import { type Connection, counted, type Flow, type Message } from "../../engine/events.js";
import type { Endpoint } from "../../net/address.js";
import { grouped } from "../../schema/grouped.js";
import { fieldAt, type MessageType } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import type { EnumSchema } from "../../schema/types.js";

const MAX_CHANGES_KEPT = 200;
const CHANGES_SHOWN = 5;
/** The console polls every 2 s, so a pod that takes this long has missed more than two polls. */
const MAX_ANSWER_SECONDS = 5;

export interface StateChange extends Moment {
  readonly state: number;
  /** Where the value has one. */
  readonly name: string | undefined;
}

/** A time in which a pod answered no poll. It begins at the first of those polls. */
export interface Silence extends Moment {
  /** Undefined if it never answered again on that connection. */
  seconds: number | undefined;
}

export interface PodHistory {
  readonly address: string;
  readonly name: string | undefined;
  state: number | undefined;
  changeCount: number;
  readonly changes: StateChange[];
  readonly silences: Silence[];
}

/** Takes every change, however many. An undefined `state` is "no answer", and is told some seconds after it began. */
export type StateListener = (pod: Endpoint, change: Moment & Partial<StateChange>) => void;

interface Pod {
  readonly end: Endpoint;
  readonly history: PodHistory;
  /** The oldest poll without an answer; frame 0 if there is none. */
  readonly openPoll: MutableMoment;
  silence: Silence | undefined;
}

function historyText({ changes, changeCount, silences }: PodHistory): string {
  const shown = changes
    .slice(0, CHANGES_SHOWN)
    .map(({ time, state, name }) => `${clockText(time)} ${name ?? `state ${state}`}`);
  if (changeCount > shown.length) shown.push(counted(changeCount - shown.length, "more change"));
  const silence = silences.at(-1);
  if (!silence) return shown.join(" > ");
  const length = silence.seconds === undefined ? "on" : `for ${silence.seconds.toFixed(0)} s`;
  const earlier = silences.length > 1 ? `, and ${counted(silences.length - 1, "time")} before` : "";
  return `${shown.length ? `${shown.join(" > ")}; ` : ""}no answer from ${clockText(silence.time)} ${length}${earlier}`;
}

/** The states that each pod reports, and the times when it reports none. */
export class PodStates implements SummaryPart {
  readonly key = "pods";
  readonly title = "Pod states";
  readonly rowsShown = 6;
  readonly omitted = 0;
  private readonly pods = new BoundedMap((address: string, end: Endpoint): Pod => {
    const name = this.roster.nameOf(end);
    const history = { address, name, state: undefined, changeCount: 0, changes: [], silences: [] };
    return { end, history, openPoll: { frame: 0, time: null }, silence: undefined };
  });
  private readonly podBehind = new SlotCache(({ dst }: Flow) => this.pods.obtain(dst.text, dst));

  constructor(
    private readonly roster: Roster,
    private readonly onChange?: StateListener,
  ) {}

  get list(): PodHistory[] {
    return [...this.pods.values()]
      .map(({ history }) => history)
      .filter(({ changes, silences }) => changes.length + silences.length > 0);
  }

  rows(): Row[] {
    return [...grouped(this.list, historyText)].map(([history, pods]) => {
      const addresses = pods.map(({ address }) => address);
      return { cells: [namesText(this.roster, addresses), history] };
    });
  }

  messages(type: MessageType): MessageHandler | undefined {
    if (isType(type, "l4", "StateQuery")) return (message) => this.poll(message);
    if (!isType(type, "l4", "StateResponse")) return undefined;
    const names = fieldAt(type.fields, "applicationState").enum;
    return (message) => this.answer(message, names);
  }

  connection(event: Connection): void {
    const { flow, state } = event;
    const pod = this.pods.get(flow.dst.text) ?? this.pods.get(flow.src.text);
    if (!pod || (state !== "closed" && state !== "reset" && state !== "opened")) return;
    if (state !== "opened") this.noticeSilence(pod, event);
    pod.openPoll.frame = 0;
    pod.silence = undefined;
  }

  finish({ last }: CaptureFacts): void {
    for (const pod of this.pods.values()) this.noticeSilence(pod, last);
  }

  private poll(message: Message): void {
    const pod = this.podBehind.get(message.flow);
    // In a capture of only the console's packets, no answer shows.
    if (message.flow.reverse.isUnseen) pod.openPoll.frame = 0;
    else if (pod.openPoll.frame > 0) this.noticeSilence(pod, message);
    else setMoment(pod.openPoll, message);
  }

  private answer(message: Message, names: EnumSchema | undefined): void {
    const pod = this.podBehind.get(message.flow.reverse);
    this.noticeSilence(pod, message);
    const { history, silence } = pod;
    if (silence) silence.seconds = secondsBetween(silence, message);
    pod.openPoll.frame = 0;
    pod.silence = undefined;
    const state = integers(message.fields).applicationState;
    if (state === undefined || (state === history.state && !silence)) return;
    const change = { ...momentOf(message), state, name: names?.[state] };
    this.onChange?.(pod.end, change);
    if (state !== history.state && history.changeCount++ < MAX_CHANGES_KEPT) history.changes.push(change);
    history.state = state;
  }

  private noticeSilence(pod: Pod, now: Moment): void {
    const { openPoll, history } = pod;
    if (pod.silence || openPoll.frame === 0 || secondsBetween(openPoll, now) < MAX_ANSWER_SECONDS) return;
    pod.silence = { ...openPoll, seconds: undefined };
    if (history.silences.length < MAX_CHANGES_KEPT) history.silences.push(pod.silence);
    this.onChange?.(pod.end, momentOf(openPoll));
  }
}
