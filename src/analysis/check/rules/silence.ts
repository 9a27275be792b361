import type { Moment } from "../../../capture/frame.js";
import { counted, type Flow, type Layer } from "../../../engine/events.js";
import { type MessageType, requestsAnsweredBy } from "../../../schema/model.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { BoundedMap } from "../../bounded-map.js";
import { type MutableMoment, secondsBetween, setMoment } from "../../moments.js";
import type { MessageHandler } from "../../observer.js";
import type { Rule } from "../report.js";

/** A shorter silence is a hiccup. */
export const MIN_SILENCE_SECONDS = 4;
/** A silence is also this many times as long as the sender's recent pauses. */
const PAUSES_PER_SILENCE = 5;
/** What the other end must send meanwhile, to show that it still expects to hear something. */
const MIN_UNANSWERED = 3;
/** A sender is steady after `messages` messages over `seconds`, with no pause longer than `longestPause`. */
const STEADY = { messages: 16, seconds: 2, longestPause: 2.5 };
/** With each message, the longest pause so far counts this much less. */
const PAUSE_DECAY = 0.98;
/** When neither end sends for longer, the session may have ended, or the capture been stopped. */
const MAX_STANDSTILL_SECONDS = 30;

/** What a message says of its sender: a response comes only when asked for, and a request for a resend expects a reply. */
type Prompting = "unprompted" | "response" | "asksResend";

/** One direction of a conversation: how steadily its sender talks, and for how long it has gone unanswered. */
class Voice {
  readonly peer: Voice;
  readonly last: MutableMoment = { frame: 0, time: null };
  /** Its protocol lets a client leave without a word. */
  mayQuit = false;
  hasSaidGoodbye = false;
  /** What it has sent since the peer last sent anything. */
  unansweredCount = 0;
  unansweredSeconds = 0;
  resendsAsked = 0;
  private runMessages = 0;
  private runSeconds = 0;
  private longestPause = 0;

  constructor(
    readonly flow: Flow,
    peer?: Voice,
  ) {
    this.peer = peer ?? new Voice(flow.reverse, this);
  }

  /** Whether this end has been silent for suspiciously long while its peer kept sending. */
  get isMissed(): boolean {
    const { unansweredCount, unansweredSeconds, resendsAsked } = this.peer;
    if (unansweredSeconds < MIN_SILENCE_SECONDS || this.last.frame === 0) return false;
    return resendsAsked >= MIN_UNANSWERED || (unansweredCount >= MIN_UNANSWERED && this.isUnusual(unansweredSeconds));
  }

  isUnusual(silence: number): boolean {
    const isSteady = this.runMessages >= STEADY.messages && this.runSeconds >= STEADY.seconds;
    return isSteady && silence >= Math.max(MIN_SILENCE_SECONDS, PAUSES_PER_SILENCE * this.longestPause);
  }

  hear(moment: Moment, pause: number, prompting: Prompting): void {
    if (Math.abs(pause) > STEADY.longestPause) this.runMessages = this.runSeconds = this.longestPause = 0;
    else if (prompting !== "response" && pause >= 0) {
      this.runMessages++;
      this.runSeconds += pause;
      this.longestPause = Math.max(pause, this.longestPause * PAUSE_DECAY);
    }
    // Only time in which this end kept sending counts towards the peer's silence. A long pause of both ends does not.
    if (this.unansweredCount++ > 0 && pause > 0 && pause < 2 * STEADY.longestPause) this.unansweredSeconds += pause;
    if (prompting === "asksResend") this.resendsAsked++;
    this.peer.unansweredCount = this.peer.unansweredSeconds = this.peer.resendsAsked = 0;
    setMoment(this.last, moment);
  }
}

function promptingOf(type: MessageType): Prompting {
  if (type.schema.asksResend) return "asksResend";
  return requestsAnsweredBy(type).length > 0 ? "response" : "unprompted";
}

/** An end that used to send steadily, or is asked for resends, and says nothing while its peer goes on. */
export const silence: Rule = (report) => {
  const { roster } = report;
  const conversations = new BoundedMap((flow: Flow) => new Voice(flow));
  const voiceOf = new SlotCache((flow: Flow) => conversations.get(flow.reverse)?.peer ?? conversations.obtain(flow));

  const meanwhile = ({ peer }: Voice): string =>
    `while ${roster.describe(peer.flow.src)} sent it ${counted(peer.unansweredCount, "packet")}`;

  const tellBlackout = (voice: Voice, pause: number): void => {
    const { flow, peer, isMissed } = voice;
    const isStandstill =
      peer.unansweredCount < MIN_UNANSWERED && pause < MAX_STANDSTILL_SECONDS && voice.isUnusual(pause);
    if (!isMissed && !isStandstill) return;
    // TCP loses nothing, so there the sender was only busy.
    const isFault = isMissed && flow.transport !== "tcp";
    report.add(voice.last, {
      code: "blackout",
      severity: isFault ? "warning" : "note",
      about: flow.src,
      text: isMissed
        ? `${roster.describe(flow.src)} sent nothing for ${pause.toFixed(1)} s, ${meanwhile(voice)}`
        : `${roster.describe(flow.src)} and ${roster.describe(flow.dst)} both sent nothing for ${pause.toFixed(1)} s`,
      hint: isFault
        ? "Its game froze, or its packets were lost on the way. Capture on that machine to see which."
        : "This is normal while a game loads, or an emulator is paused.",
    });
  };

  /** `latest` is the last message that the silent end sent to any peer. */
  const tellGone = (voice: Voice, latest: Moment): void => {
    const { flow, last, peer, mayQuit } = voice;
    const isAlive = secondsBetween(last, latest) >= MIN_SILENCE_SECONDS;
    const hasQuit = mayQuit && !report.servers.isSender(flow);
    const did = isAlive ? `went on talking to others but not to ${roster.describe(flow.dst)}` : "fell silent";
    report.add(last, {
      code: "peer-silent",
      severity: hasQuit ? "note" : "warning",
      about: flow.src,
      text: `${roster.describe(flow.src)} ${did}, ${meanwhile(voice)} over ${secondsBetween(last, peer.last).toFixed(0)} s`,
      hint: hasQuit
        ? "This is normal when a player quits, since a client may leave without a word."
        : isAlive
          ? "It has dropped that peer, or is itself waiting for another."
          : "Its game has crashed, hung or lost the network. Look at its last messages, and at its screen.",
    });
  };

  const hear = (voice: Voice, moment: Moment, prompting: Prompting): void => {
    // A packet may hold several messages, and a message that waited for a resend comes out late.
    if (moment.frame <= voice.last.frame) return;
    const pause = secondsBetween(voice.last, moment);
    if (pause >= MIN_SILENCE_SECONDS) tellBlackout(voice, pause);
    voice.hear(moment, pause, prompting);
  };

  return {
    messages(type): MessageHandler {
      const prompting = promptingOf(type);
      const mayQuit = type.protocol.schema.quitsSilently === true;
      return (message) => {
        const voice = voiceOf.get(message.flow);
        voice.mayQuit ||= mayQuit || quitsSilently(message.carrier);
        hear(voice, message, prompting);
      };
    },
    connection({ flow, state }): void {
      if (state === "closed" || state === "reset") voiceOf.get(flow).hasSaidGoodbye = true;
    },
    finish(): void {
      const voices = [...conversations.values()].flatMap((voice) => [voice, voice.peer]);
      voices.sort((a, b) => a.last.frame - b.last.frame);
      const latest = new Map(voices.map(({ flow, last }) => [flow.src.text, last]));
      for (const voice of voices)
        if (voice.isMissed && !voice.hasSaidGoodbye) tellGone(voice, latest.get(voice.flow.src.text) as Moment);
    },
  };
};

/** Whether any protocol that carries the message lets a client leave without a goodbye. */
function quitsSilently(layer: Layer | undefined): boolean {
  return layer !== undefined && (layer.type.protocol.schema.quitsSilently === true || quitsSilently(layer.outer));
}
