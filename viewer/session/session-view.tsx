import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { FilterError } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { counted } from "../../src/engine/events.js";
import type { Session } from "../model/session.js";
import { EventList } from "./event-list.js";
import { Findings } from "./findings.js";
import { Inspector } from "./inspector.js";
import { Lanes } from "./lanes.js";
import { type Row, rowAt, rowsOf } from "./rows.js";

const TYPING_PAUSE_MS = 200;

interface View {
  /** The last filter that was valid. */
  readonly filter: string;
  readonly isFolded: boolean;
  readonly rows: readonly Row[];
  readonly matching: number;
  readonly selected: number;
}

function viewOf(session: Session, filter: string, isFolded: boolean, frame?: number): View {
  const events = filter ? session.events.filter(compileFilter(filter, session.catalogue)) : session.events;
  const rows = rowsOf(events, isFolded);
  const selected =
    frame === undefined
      ? Math.max(
          0,
          rows.findIndex(({ event }) => event.kind === "message"),
        )
      : rowAt(rows, frame);
  return {
    filter,
    isFolded,
    rows,
    matching: events.reduce((sum, { kind }) => sum + Number(kind === "message"), 0),
    selected,
  };
}

export function SessionView({ session, jump }: { session: Session; jump?: { readonly frame: number } }): JSX.Element {
  const [view, setView] = useState(() => viewOf(session, "", true));
  const [typed, setTyped] = useState("");
  const [mistake, setMistake] = useState("");
  const root = useRef<HTMLDivElement>(null);
  const chosen = view.rows[view.selected] as Row | undefined;

  const applyFilter = (text: string): void => {
    try {
      if (text !== view.filter) setView(viewOf(session, text, view.isFolded));
      setMistake("");
    } catch (error) {
      if (!(error instanceof FilterError)) throw error;
      setMistake(error.message);
    }
  };
  useEffect(() => {
    const timer = setTimeout(() => applyFilter(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, view.filter, view.isFolded]);

  const jumpTo = useMemo(
    () =>
      (frame: number): void => {
        const folded = viewOf(session, "", true, frame);
        const row = folded.rows[folded.selected] as Row | undefined;
        setView(row?.event.frame === frame ? folded : viewOf(session, "", false, frame));
        setTyped("");
        root.current?.querySelector<HTMLElement>(".rows")?.focus();
      },
    [session],
  );
  useEffect(() => jump && jumpTo(jump.frame), [jump]);

  // The overview does not change as the selection moves.
  const overview = useMemo(
    () => (
      <>
        <Findings findings={session.findings} onJump={jumpTo} />
        <Lanes session={session} onJump={jumpTo} />
      </>
    ),
    [session],
  );
  const refold = (isFolded: boolean): void => setView(viewOf(session, view.filter, isFolded, chosen?.event.frame));

  return (
    <div class="session" ref={root}>
      <div class="overview">{overview}</div>
      <section class="card timeline">
        <div class="toolbar">
          <input
            type="search"
            aria-label="Filter"
            aria-invalid={mistake !== ""}
            placeholder="Filter, as in Wireshark:  l4.applicationState != 1"
            spellcheck={false}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            onKeyDown={({ key }) => key === "Enter" && applyFilter(typed)}
          />
          <label>
            <input type="checkbox" checked={view.isFolded} onChange={(event) => refold(event.currentTarget.checked)} />{" "}
            Fold repeats
          </label>
          <output class="quiet">{counted(view.matching, "message")}</output>
        </div>
        {mistake && (
          <p class="mistake" role="alert">
            ✕ {mistake}
          </p>
        )}
        <div class="row heading">
          <span class="number">seconds</span>
          <span class="number">frame</span>
          <span>from → to</span>
          <span>what</span>
          <span />
        </div>
        <EventList
          session={session}
          rows={view.rows}
          selected={view.selected}
          onSelect={(selected) => setView({ ...view, selected })}
          onUnfold={() => refold(false)}
        />
      </section>
      <Inspector event={chosen?.event} />
    </div>
  );
}
