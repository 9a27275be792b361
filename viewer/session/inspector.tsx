import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Message } from "../../src/engine/events.js";
import { nameOf, summaryOf } from "../../src/output/describe.js";
import { carrierDetailsOf, type DetailNode, detailsOf } from "../../src/output/details.js";
import { remarksOn } from "../../src/output/summary-line.js";
import { hexText } from "../../src/schema/text.js";
import type { ShownEvent } from "../model/session.js";

const BYTES_PER_ROW = 8;
/** Of a longer message, the bytes around the chosen field are shown. */
const MAX_BYTES = 2048;
const MAX_LINES = 2000;

interface Line extends DetailNode {
  readonly depth: number;
}

function flattened(nodes: readonly DetailNode[], depth = 0): Line[] {
  return nodes.flatMap((node) => [{ ...node, depth }, ...flattened(node.children, depth + 1)]);
}

function MessageView({ message }: { message: Message }): JSX.Element {
  const lines = useMemo(() => flattened(detailsOf(message)).slice(0, MAX_LINES), [message]);
  const [chosen, choose] = useState<Line>();
  const root = useRef<HTMLDivElement>(null);
  const bytes = message.bytes.subarray(message.start, message.end);
  const covers = (line: Line | undefined, at: number): boolean =>
    line !== undefined && at >= line.offset && at < line.offset + line.size;

  useLayoutEffect(() => {
    if (!chosen) return;
    for (const pane of root.current?.children ?? []) {
      const lit = [...pane.querySelectorAll<HTMLElement>('[aria-pressed="true"]')];
      const box = pane.getBoundingClientRect();
      const isSeen = lit.some(
        (each) => each.getBoundingClientRect().top >= box.top && each.getBoundingClientRect().bottom <= box.bottom,
      );
      if (!isSeen) lit[0]?.scrollIntoView({ block: "nearest" });
    }
  }, [chosen]);

  const from = Math.floor((chosen?.offset ?? 0) / MAX_BYTES) * MAX_BYTES;
  const rowStarts = Array.from(
    { length: Math.ceil(Math.min(MAX_BYTES, bytes.length - from) / BYTES_PER_ROW) },
    (_, n) => from + n * BYTES_PER_ROW,
  );
  const hexRow = (start: number): JSX.Element => {
    const row = [...bytes.subarray(start, start + BYTES_PER_ROW)].map((byte, n) => ({ byte, at: start + n }));
    return (
      <div key={start}>
        <span class="quiet">{start.toString(16).padStart(4, "0")}</span>
        <span class="pairs">
          {row.map(({ at }) => (
            <button
              type="button"
              key={at}
              tabIndex={-1}
              data-offset={at}
              aria-pressed={covers(chosen, at)}
              onClick={() => choose(lines.findLast((line) => covers(line, at)))}
            >
              {hexText(bytes.subarray(at, at + 1))}
            </button>
          ))}
        </span>
        <span class="quiet">
          {row.map(({ byte }) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("")}
        </span>
      </div>
    );
  };

  return (
    <div class="message-view" ref={root}>
      <div class="tree">
        {lines.map((line) => (
          <button
            type="button"
            key={line}
            aria-pressed={line === chosen}
            style={{ paddingLeft: `${8 + 14 * line.depth}px` }}
            title={line.text}
            onClick={() => choose(line)}
            onFocus={() => choose(line)}
          >
            <span class="label">{line.label}</span> {line.text}
          </button>
        ))}
        {carrierDetailsOf(message).map((layer) => (
          <details key={layer.label}>
            <summary>in {layer.label}</summary>
            {flattened(layer.children).map((line) => (
              <div key={line} style={{ paddingLeft: `${14 * (line.depth + 1)}px` }}>
                <span class="label">{line.label}</span> {line.text}
              </div>
            ))}
          </details>
        ))}
      </div>
      <div class="hex">
        {rowStarts.map(hexRow)}
        {bytes.length > from + MAX_BYTES && <p class="quiet">and {bytes.length - from - MAX_BYTES} more bytes</p>}
      </div>
    </div>
  );
}

export function Inspector({ event }: { event: ShownEvent | undefined }): JSX.Element {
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
