import type { JSX } from "preact";
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, type Message } from "../../src/engine/events.js";
import type { Endpoint } from "../../src/net/address.js";
import type { Session, Target } from "../model/session.js";
import { columnWidths } from "./columns.js";
import { EventList } from "./event-list.js";
import { Findings } from "./findings.js";
import { Inspector } from "./inspector.js";
import { Lanes } from "./lanes.js";
import { filtered, jumpedTo, redecoded, type Timeline, timelineOf } from "./timeline.js";
import "./session.css";

const TYPING_PAUSE_MS = 200;

interface Props {
  readonly session: Session;
  /** The last request from another view to show something. */
  readonly request: { readonly target: Target } | undefined;
  readonly onCompare: (message: Message) => void;
}

export function SessionView({ session, request, onCompare }: Props): JSX.Element {
  const [timeline, setTimeline] = useState(() => timelineOf(session));
  const [typed, setTyped] = useState("");
  const root = useRef<HTMLDivElement>(null);
  const { rows, selected, end, isFolded, mistake, notice } = timeline;

  const change = useCallback((changes: Partial<Timeline>) => setTimeline((old) => filtered(old, changes)), []);
  const jump = useCallback((target: Target, within?: Endpoint): void => {
    setTimeline((old) => {
      const fresh = jumpedTo(old, target, within);
      setTyped(fresh.filter);
      return fresh;
    });
    const list = root.current?.querySelector<HTMLElement>(".rows");
    list?.focus();
    list?.closest(".timeline")?.scrollIntoView({ block: "nearest" });
  }, []);

  useLayoutEffect(() => setTimeline((old) => redecoded(old, session)), [session]);
  useLayoutEffect(() => request && jump(request.target), [request]);
  useEffect(() => {
    if (typed === timeline.filter && !mistake) return;
    const timer = setTimeout(() => change({ filter: typed }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  // These do not change as the selection moves.
  const widths = useMemo(() => columnWidths(session), [session]);
  const overview = useMemo(
    () => (
      <div class="overview">
        <Findings session={session} onJump={jump} />
        <Lanes session={session} chosen={end} onChoose={(chosen) => change({ end: chosen })} onJump={jump} />
      </div>
    ),
    [session, end],
  );

  return (
    <div class="session" ref={root}>
      {overview}
      <section class="card timeline" style={widths}>
        <div class="toolbar">
          <input
            type="search"
            aria-label="Filter"
            aria-keyshortcuts="/"
            aria-invalid={mistake !== undefined}
            placeholder="Press / to filter, as in Wireshark"
            spellcheck={false}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            onKeyDown={({ key }) => key === "Enter" && change({ filter: typed })}
          />
          {end && (
            <button type="button" class="button chip" title="Show everyone" onClick={() => change({ end: undefined })}>
              Only {session.nameOf(end)} ✕
            </button>
          )}
          <label>
            <input type="checkbox" checked={isFolded} onChange={() => change({ isFolded: !isFolded })} /> Fold repeats
          </label>
          <output class="quiet">{counted(timeline.messageCount, "message")}</output>
        </div>
        {mistake && (
          <p class="mistake" role="alert">
            ✕ {mistake}
          </p>
        )}
        {notice && (
          <p class="caution" role="status">
            {notice}
          </p>
        )}
        <EventList
          session={timeline.session}
          rows={rows}
          selected={selected}
          onSelect={(index) =>
            setTimeline({ ...timeline, selected: index, chosen: rows[index].event, notice: undefined })
          }
          onUnfold={() => change({ isFolded: false })}
        />
      </section>
      <Inspector event={rows[selected]?.event} onCompare={onCompare} />
    </div>
  );
}
