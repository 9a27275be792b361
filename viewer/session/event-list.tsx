import type { JSX } from "preact";
import { nameOf, styleOf, summaryOf } from "../../src/output/describe.js";
import { type Session, secondsOf } from "../model/session.js";
import { VirtualList } from "../widgets/virtual-list.js";
import type { Row } from "./rows.js";

const ROW_HEIGHT = 24;

interface Props {
  readonly session: Session;
  readonly rows: readonly Row[];
  readonly selected: number;
  readonly onSelect: (index: number) => void;
  readonly onUnfold: () => void;
}

function endsOf({ nameOf }: Session, { event: { flow }, run }: Row): string {
  if (run && run.flows.size > 1) return `${run.flows.size} flows`;
  return flow ? `${nameOf(flow.src)} → ${nameOf(flow.dst)}` : "";
}

export function EventList({ session, rows, selected, onSelect, onUnfold }: Props): JSX.Element {
  const cells = (index: number): JSX.Element => {
    const { event, run } = rows[index];
    const summary = run ? `×${run.count} more, up to frame ${run.last.frame}` : summaryOf(event);
    return (
      <>
        <span class="number">{secondsOf(session, event).toFixed(3)}</span>
        <span class="number">{event.frame}</span>
        <span title={event.flow && `${event.flow.src.text} → ${event.flow.dst.text}`}>
          {endsOf(session, rows[index])}
        </span>
        <span class="name">{nameOf(event)}</span>
        <span class="summary" title={summary}>
          {summary}
        </span>
      </>
    );
  };
  return (
    <VirtualList
      label="Timeline"
      class="rows"
      count={rows.length}
      rowHeight={ROW_HEIGHT}
      cursor={selected}
      onCursor={onSelect}
      keys={{ Enter: () => rows[selected]?.run && onUnfold() }}
      row={cells}
      rowAttributes={(index) => ({
        class: `row ${rows[index].run ? "quiet" : styleOf(rows[index].event)}`,
        onDblClick: () => rows[index].run && onUnfold(),
      })}
      heading={
        <div class="row heading">
          <span class="number">seconds</span>
          <span class="number">frame</span>
          <span>from → to</span>
          <span>what</span>
          <span class="summary" />
        </div>
      }
    />
  );
}
