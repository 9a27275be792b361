import { ConsoleEnd, type ConsoleOptions } from "../../../dissectors/l4/console.js";
import type { EggTurns } from "../../../dissectors/l4/egg-turns.js";
import type { Message } from "../../../engine/events.js";
import type { Address } from "../../../engine/live-end.js";
import { redial } from "../../../live/redial.js";
import { PeerError } from "../../../live/sockets.js";
import { callTcp } from "../../../live/tcp.js";
import { endpointAt } from "../../../net/address.js";
import { summaryOf } from "../../../output/describe.js";
import type { Session } from "../../live/session.js";
import { EXIT, raiseStatus, tell } from "../../status.js";

export interface Target extends Address {
  readonly name?: string;
}

/**
 * Polls one pod, and sends it the egg in its turn. With `holds` it calls again whenever the connection is lost, and
 * sends the egg until the pod has acknowledged it once: a pod also relaunches when its mission is over.
 */
export async function visit(
  pod: Target,
  turns: EggTurns<Target>,
  options: ConsoleOptions & { readonly interval: number },
  session: Session,
): Promise<void> {
  const address = endpointAt(pod).text;
  const label = pod.name ? `${pod.name} (${address})` : address;
  let { egg } = options;
  let hasAnswered = false;
  let lastProblem: string | undefined;

  const onAnswer = (answer: Message): void => {
    tell(`${label} answered the ${egg ? "egg" : "poll"}: ${answer.message} ${summaryOf(answer)}`);
    egg = lastProblem = undefined;
    hasAnswered = true;
    turns.leave(pod);
  };
  const call = (): Promise<void> => {
    const takeTurn = (): void => turns.ask(pod, () => end.allowEgg());
    const end = new ConsoleEnd({ ...options, egg, waitsForTurn: true, onAnswer, onReady: egg && takeTurn });
    // At the start each pod takes its place in the order given. One that comes back later queues once it answers.
    if (egg && lastProblem === undefined) takeTurn();
    return callTcp(pod, end, { ...session, timeout: options.timeout }).finally(() => turns.leave(pod));
  };
  const onProblem = (error: unknown): void => {
    if (!(error instanceof PeerError)) throw error;
    if (error.problem !== lastProblem) tell(`${label} ${error.problem}${options.holds ? "; reconnecting" : ""}`);
    lastProblem = error.problem;
  };

  if (options.holds) await redial(call, options.interval, session.signal, onProblem);
  else await call().catch(onProblem);
  if (hasAnswered) return;
  if (lastProblem === undefined) tell(`${label} had not answered yet`);
  raiseStatus(EXIT.notWhole);
}
