import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { nameOf, styleOf, summaryOf } from "../../src/output/describe.js";
import { type Session, secondsOf } from "../model/session.js";
import type { Row } from "./rows.js";

const ROW_HEIGHT = 24;
const SPARE_ROWS = 10;

interface Props {
  readonly session: Session;
  readonly rows: readonly Row[];
  readonly selected: number;
  readonly onSelect: (index: number) => void;
  readonly onUnfold: (row: Row) => void;
}

/** Draws only the rows in view, so that any number of them scroll smoothly. */
export function EventList({ session, rows, selected, onSelect, onUnfold }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const page = Math.floor((list.current?.clientHeight ?? innerHeight) / ROW_HEIGHT);

  useLayoutEffect(() => {
    const element = list.current as HTMLDivElement;
    const [y, height] = [selected * ROW_HEIGHT, element.clientHeight - ROW_HEIGHT];
    const isFar = y < element.scrollTop - ROW_HEIGHT || y > element.scrollTop + height + ROW_HEIGHT;
    element.scrollTop = isFar ? y - height / 2 : Math.max(Math.min(element.scrollTop, y), y - height);
    setTop(element.scrollTop);
  }, [selected, rows]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const steps: Record<string, number> = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: page,
      PageUp: -page,
      End: rows.length,
      Home: -rows.length,
    };
    if (event.key === "Enter" && rows[selected]?.run) onUnfold(rows[selected]);
    if (!Object.hasOwn(steps, event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    onSelect(Math.max(0, Math.min(rows.length - 1, selected + steps[event.key])));
  };

  const line = (row: Row, index: number): JSX.Element => {
    const { event, run } = row;
    const { flow } = event;
    const ends =
      run && run.flows.size > 1
        ? `${run.flows.size} flows`
        : flow
          ? `${session.nameOf(flow.src)} → ${session.nameOf(flow.dst)}`
          : "";
    return (
      // biome-ignore lint/a11y/useKeyWithClickEvents: the list handles the keys for all its rows
      <div
        key={index}
        id={`row-${index}`}
        role="option"
        tabIndex={-1}
        aria-selected={index === selected}
        class={`row ${run ? "quiet" : styleOf(event)}`}
        style={{ top: `${index * ROW_HEIGHT}px` }}
        onClick={() => {
          onSelect(index);
          list.current?.focus();
        }}
        onDblClick={() => run && onUnfold(row)}
      >
        <span class="number">{secondsOf(session, event).toFixed(3)}</span>
        <span class="number">{event.frame}</span>
        <span title={flow && `${flow.src.text} → ${flow.dst.text}`}>{ends}</span>
        <span class="name">{nameOf(event)}</span>
        <span class="summary">{run ? `×${run.count} more, up to frame ${run.last.frame}` : summaryOf(event)}</span>
      </div>
    );
  };

  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
  const count = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  return (
    <div
      class="rows"
      ref={list}
      role="listbox"
      aria-label="Timeline"
      aria-activedescendant={`row-${selected}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${rows.length * ROW_HEIGHT}px` }}>
        {rows.slice(first, first + count).map((row, n) => line(row, first + n))}
      </div>
      {rows.length === 0 && <p class="quiet empty">Nothing to show.</p>}
    </div>
  );
}
