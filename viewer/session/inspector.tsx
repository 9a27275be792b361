import type { JSX } from "preact";
import type { Message } from "../../src/engine/events.js";
import { nameOf, summaryOf } from "../../src/output/describe.js";
import { remarksOn } from "../../src/output/summary-line.js";
import type { ShownEvent } from "../model/session.js";
import { downloadTransfer } from "../widgets/download.js";
import { MessageView } from "./message-view.js";

interface Props {
  readonly event: ShownEvent | undefined;
  readonly onCompare: (message: Message) => void;
}

export function Inspector({ event, onCompare }: Props): JSX.Element {
  return (
    <section class="card inspector" aria-label="Details">
      {event ? (
        <>
          <h2>
            {nameOf(event)}{" "}
            <span class="quiet">
              frame {event.frame}
              {event.time && `, ${event.time.toString().slice(11, 26)} UTC`}
            </span>
            {event.kind === "message" && (
              <button type="button" class="link" title="See all messages of this kind" onClick={() => onCompare(event)}>
                Compare
              </button>
            )}
            {event.kind === "transfer" && (
              <button type="button" class="link" onClick={() => downloadTransfer(event)}>
                Download {event.complete ? event.name : ".partial"}
              </button>
            )}
          </h2>
          <p class="quiet">
            {event.flow && `${event.flow.src.text} → ${event.flow.dst.text}`}
            {event.kind === "message" && remarksOn(event)}
          </p>
          {event.kind === "message" ? <MessageView key={event} message={event} /> : <p>{summaryOf(event)}</p>}
          {event.kind === "finding" && <p class="quiet">{event.hint}</p>}
        </>
      ) : (
        <p class="quiet">Choose a message to see its fields and bytes.</p>
      )}
    </section>
  );
}
