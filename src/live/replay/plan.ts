// Turns a script into what one of its sides has to do.
import type { CaptureEvent, Message } from "../../engine/events.js";
import { LiveDecoder, type Side } from "../../engine/live-decoder.js";
import { endpointAt } from "../../net/address.js";
import type { Field, MessageType } from "../../schema/model.js";
import { nameOf } from "./difference.js";
import type { Expectation } from "./expectations.js";
import { isRepetitive, News } from "./news.js";
import type { Script, ScriptPacket } from "./script.js";

/** The recorded answers to one kind of poll, for as long as they said the same. */
export interface Answers {
  readonly poll: MessageType;
  readonly packets: Uint8Array[];
  /** The first answer. `echoes` names the fields in which every answer repeated its poll, such as a ping's token. */
  readonly first: Message;
  echoes: readonly string[];
}

/** One step of a replay. `at` is its recorded time, and `place` its frame or line. */
export type Cue = { readonly at: number; readonly place: number } & (
  | { readonly kind: "send"; readonly bytes: Uint8Array; readonly poll?: MessageType; readonly name?: string }
  | { readonly kind: "expect"; readonly expectation: Expectation }
  /** Waits for the answer to this side's own last poll. */
  | { readonly kind: "hear answer" }
  /**
   * From the recorded time `since`, polls get these answers. The cue is done once one poll has had them, or once the
   * peer has passed the expectation with the index `next`.
   */
  | { readonly kind: "answer"; readonly answers: Answers; readonly since: number; readonly next: number }
);

export interface Plan {
  readonly cues: readonly Cue[];
  readonly expectations: readonly Expectation[];
  /** The shortest recorded time between two of this side's own polls. */
  readonly pollInterval: number | undefined;
}

/** Stand-ins for the recorded ends, whose addresses in edited JSON lines may be any text. */
const ENDS = [1, 2].map((port) => endpointAt({ host: "0.0.0.0", port }));

const isPoll = ({ schema }: MessageType): boolean => schema.routine !== undefined && schema.response !== undefined;

/** Reads the script as a live peer's bytes will be read, so that the two can be compared. */
function* decoded({ protocol, protocols, transport, packets }: Script): Generator<[ScriptPacket, CaptureEvent[]]> {
  const events: CaptureEvent[] = [];
  const decoder = new LiveDecoder((event) => events.push(event), { protocols });
  const connection = transport === "tcp" && decoder.connection(protocol, ENDS[0], ENDS[1], { frame: 0, time: null });
  for (const [index, packet] of packets.entries()) {
    const { side, bytes } = packet;
    const moment = { frame: index + 1, time: null };
    if (connection) connection.data(side, bytes, moment);
    else decoder.datagram(protocol, ENDS[side], ENDS[1 - side], bytes, moment);
    yield [packet, events.splice(0)];
  }
}

/**
 * Whether the answer may copy this field from the poll. A header field counts only if it is volatile, because others,
 * such as a version, are equal without being copied.
 */
function mayEcho(field: Field, answer: Message, poll: Message): boolean {
  const isTelling = field.schema.volatile || answer.type.body.includes(field);
  return isTelling && field.shape === "integer" && !answer.carrier && Object.hasOwn(poll.fields, field.name);
}

interface OpenPoll {
  readonly poll: Message;
  /** If this poll gets a changed answer: the recorded time from which that answer is given. */
  readonly since: number;
  readonly at: number;
  /** Its place among the cues. */
  readonly position: number;
  /** This poll and the earlier ones of its kind. */
  unanswered: number;
}

class Planner implements Plan {
  readonly cues: Cue[] = [];
  readonly expectations: Expectation[] = [];
  pollInterval: number | undefined = undefined;
  private readonly ownNews = new News();
  private readonly peerNews = new News();
  /** The peer's polls that are still to be answered, by the name of the answer. */
  private readonly openPolls = new Map<string | undefined, OpenPoll>();
  private readonly answers = new Map<MessageType, Answers>();
  private lastOwnPoll: { readonly type: MessageType; readonly at: number } | undefined = undefined;
  private previous: { readonly at: number; readonly wasAnswer: boolean } | undefined = undefined;

  own(packet: ScriptPacket, events: readonly CaptureEvent[]): void {
    const { at, place, bytes } = packet;
    const messages = events.filter((event) => event.kind === "message");
    const isNews = messages.filter((message) => this.ownNews.isNews(message)).length > 0;
    // A datagram that holds more than a poll or an answer is simply sent.
    const only = messages.length === 1 ? messages[0] : undefined;
    const open = only && this.openPolls.get(only.message);
    this.previous = { at, wasAnswer: open !== undefined };
    if (only && open) {
      if (--open.unanswered === 0) this.openPolls.delete(only.message);
      this.answer(open, only, packet, isNews && isRepetitive(only));
    } else if (only && isPoll(only.type)) {
      const gap = at - (this.lastOwnPoll?.at ?? Number.NaN);
      if (gap > 0) this.pollInterval = Math.min(gap, this.pollInterval ?? gap);
      this.lastOwnPoll = { type: only.type, at };
      this.cues.push({ kind: "send", at, place, bytes, poll: only.type });
    } else {
      const telling = messages.find(({ type }) => !type.schema.routine);
      this.cues.push({ kind: "send", at, place, bytes, name: telling && nameOf(telling) });
    }
  }

  peer({ at, place }: ScriptPacket, events: readonly CaptureEvent[]): void {
    for (const event of events) {
      if (this.peerNews.isNews(event)) {
        const expectation = { index: this.expectations.length, place, name: nameOf(event), recorded: event };
        this.expectations.push(expectation);
        this.cues.push({ kind: "expect", at, place, expectation });
      }
      this.notePoll(event, at, place);
    }
    this.previous = { at, wasAnswer: false };
  }

  private notePoll(event: CaptureEvent, at: number, place: number): void {
    if (event.kind !== "message") return;
    if (event.message === this.lastOwnPoll?.type.schema.response) this.cues.push({ kind: "hear answer", at, place });
    if (!isPoll(event.type)) return;
    // A new answer took effect with the message that came before its poll, or else some time between two polls.
    const { at: before = at, wasAnswer = false } = this.previous ?? {};
    const since = wasAnswer ? (before + at) / 2 : before;
    const { response } = event.type.schema;
    const earlier = this.openPolls.get(response);
    const unanswered = 1 + (earlier?.unanswered ?? 0);
    this.openPolls.set(response, { poll: event, at, since, position: this.cues.length, unanswered });
  }

  private answer(
    { poll, since, at, position }: OpenPoll,
    answer: Message,
    { place, bytes }: ScriptPacket,
    isNews: boolean,
  ): void {
    let answers = this.answers.get(poll.type);
    if (!answers || isNews) {
      const shared = answer.type.fields.filter((field) => mayEcho(field, answer, poll));
      answers = { poll: poll.type, packets: [], first: answer, echoes: shared.map(({ name }) => name) };
      this.answers.set(poll.type, answers);
      // Live polls are answered at once, even where the recorded answer came behind other messages.
      this.cues.splice(position, 0, { kind: "answer", at, place, answers, since, next: this.expectations.length });
    }
    answers.packets.push(bytes);
    answers.echoes = answers.echoes.filter((name) => answer.fields[name] === poll.fields[name]);
  }
}

export function planOf(script: Script, side: Side): Plan {
  const planner = new Planner();
  for (const [packet, events] of decoded(script)) {
    if (packet.side === side) planner.own(packet, events);
    else planner.peer(packet, events);
  }
  const { cues, expectations, pollInterval } = planner;
  return { cues, expectations, pollInterval };
}
