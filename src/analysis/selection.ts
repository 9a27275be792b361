import type { CaptureEvent, Flow, Message } from "../engine/events.js";
import type { Filter } from "./filter/filter.js";
import type { MessageHandler, Observer } from "./observer.js";

/** The part of a capture that the user has asked for. All of it is decoded, so that the part is read in its context. */
export interface Selection {
  /** Undefined if everything is chosen. */
  readonly filter: Filter | undefined;
  /** The part of the filter that is about time. */
  readonly isInRange?: Filter;
  /** The filter uses only fields that every frame has, such as time and addresses, so it can test bare frames too. */
  readonly isAboutFrames?: boolean;
}

/**
 * Passes on the chosen events, and the findings that bear on them: those about a whole file, and those in the time range
 * about a conversation from which something has been chosen.
 */
export function selected(
  { filter, isInRange }: Selection,
  onEvent: (event: CaptureEvent) => void,
): (event: CaptureEvent) => void {
  if (!filter) return onEvent;
  const chosen = new WeakSet<Flow>();
  const bearsOnChosen = (flow: Flow, event: CaptureEvent): boolean =>
    (chosen.has(flow) || chosen.has(flow.reverse)) && (!isInRange || isInRange(event));
  return (event) => {
    if (filter(event)) {
      if (event.kind !== "frame" && event.flow) chosen.add(event.flow);
      onEvent(event);
    } else if (event.kind === "finding" && (!event.flow || bearsOnChosen(event.flow, event))) onEvent(event);
  };
}

/** An observer that sees only the events that match. Its taps, which are below the level of events, see everything. */
export function narrowed(observer: Observer, filter: Filter | undefined): Observer {
  if (!filter) return observer;
  const only = <Event extends CaptureEvent>(handle?: (event: Event) => void): typeof handle =>
    handle && ((event) => void (filter(event) && handle.call(observer, event)));
  return {
    ...observer,
    messages(type): MessageHandler | undefined {
      // The observer hears of a type only once a message of it matches.
      let asked: { readonly handle: MessageHandler | undefined } | undefined;
      return only((message: Message) => {
        asked ??= { handle: observer.messages?.(type) };
        asked.handle?.(message);
      });
    },
    connection: only(observer.connection),
    transfer: only(observer.transfer),
    finding: only(observer.finding),
    finish: (capture) => observer.finish?.(capture),
  };
}
