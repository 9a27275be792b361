import { connect } from "node:net";
import type { CaptureEvent, Message } from "../engine/events.js";
import type { Fields } from "../schema/model.js";
import { type Address, addressText } from "./ip-packets.js";
import type { L4Messages } from "./l4-messages.js";
import { TappedSocket } from "./tapped-socket.js";
import type { Wiretap } from "./wiretap.js";

export interface ConsoleOptions {
  readonly messages: L4Messages;
  readonly egg: Uint8Array | undefined;
  /** Header values for the egg's chunks. */
  readonly header: Fields;
  readonly pollSeconds: number;
  /** For each step: connecting, the first poll, and the egg. */
  readonly timeoutSeconds: number;
  /** Keeps polling until the signal. */
  readonly holds: boolean;
  readonly signal: AbortSignal;
  readonly onEgg: () => void;
  /** The pod's answer to the egg, or with no egg to the first poll. */
  readonly onAnswer: (answer: Message) => void;
}

const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "refused the connection: nothing listens on that port",
  ENOTFOUND: "is not a known host name",
  EAI_AGAIN: "is not a known host name",
  EHOSTUNREACH: "cannot be reached",
  ENETUNREACH: "cannot be reached",
  ECONNRESET: "reset the connection",
};

/** Polls one pod and sends it the egg. Resolves to what went wrong, if anything. */
export function visitPod(pod: Address, wiretap: Wiretap, options: ConsoleOptions): Promise<string | undefined> {
  const { messages, egg, signal, timeoutSeconds } = options;
  const socket = connect(pod.port, pod.host);
  let tapped: TappedSocket | undefined;
  let step: "connecting" | "polling" | "loading" | "holding" = "connecting";
  let strangers = 0;
  let deadline: NodeJS.Timeout | undefined;
  let polling: NodeJS.Timeout | undefined;

  return new Promise((resolve) => {
    const finish = (problem?: string): void => {
      clearTimeout(deadline);
      clearInterval(polling);
      wiretap.listeners.delete(hear);
      signal.removeEventListener("abort", interrupt);
      if (tapped) tapped.close();
      else socket.destroy();
      resolve(problem && `${addressText(pod)} ${problem}`);
    };
    const interrupt = (): void => finish(step === "holding" ? undefined : "had not answered yet");
    const begin = (next: typeof step, silence: () => string): void => {
      step = next;
      clearTimeout(deadline);
      deadline = setTimeout(() => finish(`timed out after ${timeoutSeconds} s: ${silence()}`), timeoutSeconds * 1000);
    };
    const succeed = (answer: Message): void => {
      step = "holding";
      clearTimeout(deadline);
      options.onAnswer(answer);
      if (!options.holds) finish();
    };

    function hear(event: CaptureEvent): void {
      if (event.kind !== "message" || event.dst !== tapped?.local || event.src !== tapped.remote) return;
      const isResponse = event.type === messages.response;
      const isAcknowledgement = event.type.isUnknown ? event.inferred : event.type === messages.pinnedAcknowledgement;
      if (step === "loading" && isAcknowledgement) succeed(event);
      else if (!isResponse) strangers++;
      else if (step === "polling" && !egg) succeed(event);
      else if (step === "polling" && egg) {
        strangers = 0;
        options.onEgg();
        begin(
          "loading",
          () => `it took the egg, but did not acknowledge it${strangers ? "; it sent only other messages" : ""}`,
        );
        for (const chunk of messages.eggChunks(egg, options.header)) tapped.send(chunk);
      }
    }

    socket.on("connect", () => {
      tapped = new TappedSocket(socket, wiretap, true);
      const poll = (): void => tapped?.send(messages.encode(messages.query));
      begin("polling", () =>
        strangers
          ? "it answers polls, but with no StateResponse; record it and run podwire check"
          : "it does not answer polls",
      );
      polling = setInterval(poll, options.pollSeconds * 1000);
      poll();
    });
    const when = (): string => (step === "loading" ? " after the egg" : "");
    socket.on("error", ({ code = "", message }: NodeJS.ErrnoException) =>
      setImmediate(finish, (CAUSES[code] ?? `failed: ${message || code}`) + when()),
    );
    socket.on("end", () => setImmediate(finish, `closed the connection${when()}`));
    wiretap.listeners.add(hear);
    signal.addEventListener("abort", interrupt);
    begin("connecting", () => "the connection attempt got no answer");
  });
}
