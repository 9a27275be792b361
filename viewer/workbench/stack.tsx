import type { CSSProperties, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Message } from "../../src/engine/events.js";
import { summaryOf } from "../../src/output/describe.js";
import { hexText } from "../../src/schema/text.js";
import { type Jump, type Session, secondsOf } from "../model/session.js";
import { useSize } from "../widgets/use-size.js";
import { VirtualList } from "../widgets/virtual-list.js";
import { bodySizeOf, byteAt, type Cell, cellsOf } from "./body.js";
import type { Proposal } from "./proposal.js";
import type { ByteSpan } from "./readings.js";

// In pixels.
const [BYTE_WIDTH, LINE_HEIGHT, DIGIT_WIDTH] = [24, 19, 7.3];

/** Selected bytes. The caret is the end that moves as the selection grows. */
export interface Selection {
  readonly anchor: number;
  readonly caret: number;
}

export function spanOf({ anchor, caret }: Selection): ByteSpan {
  return { from: Math.min(anchor, caret), to: Math.max(anchor, caret) + 1 };
}

interface Props {
  readonly session: Session;
  readonly messages: readonly Message[];
  readonly isUnknown: boolean;
  /** The bytes that are shown of each. */
  readonly columns: ByteSpan;
  readonly proposals: readonly Proposal[];
  readonly cursor: number;
  readonly onCursor: (index: number) => void;
  readonly selection: Selection | undefined;
  readonly onSelect: (selection: Selection | undefined) => void;
  /** The user wants to name the selected bytes. */
  readonly onName: () => void;
  readonly onJump: Jump;
}

/** Where there is no room for `2 (east)` or `u8 counter`, its first word. */
function fitted(text: string, { from, to }: ByteSpan): string {
  const isTooLong = text.length * DIGIT_WIDTH > (to - from) * BYTE_WIDTH + DIGIT_WIDTH;
  return isTooLong && !text.startsWith('"') ? text.split(" ")[0] : text;
}

/** For each message, the one before it on the same flow. */
function predecessorsOf(messages: readonly Message[]): (Message | undefined)[] {
  const latest = new Map<Message["flow"], Message>();
  return messages.map((message) => {
    const before = latest.get(message.flow);
    latest.set(message.flow, message);
    return before;
  });
}

/** Tells whether a byte is the same in all messages that have it. A column is looked at when it is first in view. */
function constancyOf(messages: readonly Message[]): (offset: number) => boolean {
  const known = new Map<number, boolean>();
  return (offset) => {
    if (!known.has(offset)) {
      let first: number | undefined;
      const isSame = (message: Message): boolean => {
        const byte = byteAt(message, offset);
        first ??= byte;
        return byte === undefined || byte === first;
      };
      known.set(offset, messages.length > 1 && messages.every(isSame));
    }
    return known.get(offset) as boolean;
  };
}

/** Messages of one kind, byte under byte. Only the rows and columns in view are drawn. */
export function Stack(props: Props): JSX.Element {
  const { session, messages, columns, proposals, cursor, selection, onSelect } = props;
  const root = useRef<HTMLDivElement>(null);
  const { width } = useSize(root);
  const [scrolled, setScrolled] = useState(0);
  const [predecessors, isConstant] = useMemo(
    () => [predecessorsOf(messages), constancyOf(messages)] as const,
    [messages],
  );
  const gutter = useMemo(() => {
    const last = messages[messages.length - 1];
    const senders = [...new Set(messages.map(({ flow }) => flow.src))].map((end) => session.nameOf(end).length);
    const widths = [
      secondsOf(session, last).toFixed(3).length,
      String(last.frame).length,
      senders.reduce((a, b) => Math.max(a, b)),
    ];
    return widths.map((digits) => Math.ceil(DIGIT_WIDTH * Math.max(5, digits)) + 16);
  }, [messages]);
  const gutterWidth = gutter.reduce((sum, each) => sum + each);
  const span = selection && spanOf(selection);
  const hasValues = !props.isUnknown || columns.from < 0;

  const first = Math.min(columns.to, columns.from + Math.floor(scrolled / BYTE_WIDTH));
  const end = Math.min(columns.to, first + Math.max(1, Math.ceil((width - gutterWidth) / BYTE_WIDTH)) + 1);
  const offsets = Array.from({ length: end - first }, (_, n) => first + n);
  const leftOf = (offset: number): number => gutterWidth + (offset - columns.from) * BYTE_WIDTH;
  const placed = ({ from, to }: ByteSpan): CSSProperties => ({
    left: `${leftOf(Math.max(from, first))}px`,
    width: `${(Math.min(to, end) - Math.max(from, first)) * BYTE_WIDTH}px`,
  });
  const isInView = ({ from, to }: ByteSpan): boolean => to > first && from < end;
  const list = (): HTMLElement => root.current?.firstElementChild as HTMLElement;

  useLayoutEffect(() => {
    if (!selection) return;
    const [left, room] = [leftOf(selection.caret) - gutterWidth, list().clientWidth - gutterWidth - BYTE_WIDTH];
    list().scrollLeft = Math.max(Math.min(list().scrollLeft, left), left - room);
  }, [selection]);

  const moveCaret = (wanted: number, isExtending: boolean): void => {
    if (columns.to === columns.from) return;
    const caret = Math.max(columns.from, Math.min(columns.to - 1, wanted));
    const anchor = isExtending && selection ? selection.anchor : caret;
    if (anchor !== selection?.anchor || caret !== selection.caret) onSelect({ anchor, caret });
  };
  const onPointer = (event: MouseEvent, isExtending: boolean): void => {
    const left = event.clientX - list().getBoundingClientRect().left;
    if (event.buttons !== 1 || left < gutterWidth) return;
    moveCaret(columns.from + Math.floor((left + list().scrollLeft - gutterWidth) / BYTE_WIDTH), isExtending);
  };
  const selectSpan = ({ from, to }: ByteSpan): void => onSelect({ anchor: to - 1, caret: from });
  const selectProposal = (step: 1 | -1) => (): void => {
    const next =
      step > 0
        ? proposals.find(({ from }) => from >= (span?.to ?? 0))
        : proposals.findLast(({ to }) => to <= (span?.from ?? 0));
    if (next) selectSpan(next);
  };

  const gutterCells = (...cells: (string | JSX.Element)[]): JSX.Element => (
    <div class="gutter" style={{ gridTemplateColumns: gutter.map((each) => `${each}px`).join(" ") }}>
      {cells.map((cell) => (
        <span key={cell}>{cell}</span>
      ))}
    </div>
  );
  const band = (title: string, look: string, cells: readonly Cell[]): JSX.Element => (
    <div class={`band ${look}`}>
      <div class="gutter" style={{ width: `${gutterWidth}px` }}>
        {title}
      </div>
      {cells.filter(isInView).map((cell) => (
        <button
          type="button"
          key={cell}
          tabIndex={-1}
          style={placed(cell)}
          title={`${cell.name}: ${cell.text}`}
          onClick={() => selectSpan(cell)}
        >
          {fitted(cell.name.replace(/.*\./, ""), cell)}
        </button>
      ))}
    </div>
  );
  const row = (index: number): JSX.Element => {
    const [message, before] = [messages[index], predecessors[index]];
    const byteCell = (offset: number): JSX.Element | false => {
      const byte = byteAt(message, offset);
      const isChanged = before !== undefined && byteAt(before, offset) !== byte;
      return (
        byte !== undefined && (
          <span key={offset} data-offset={offset} class={isChanged ? "changed" : isConstant(offset) ? "constant" : ""}>
            {hexText(Uint8Array.of(byte))}
          </span>
        )
      );
    };
    const link = (
      <button
        type="button"
        class="link"
        tabIndex={-1}
        title="Show in the timeline"
        onClick={() => props.onJump(message)}
      >
        {message.frame}
      </button>
    );
    return (
      <>
        {gutterCells(secondsOf(session, message).toFixed(3), link, session.nameOf(message.flow.src))}
        <div class="bytes" style={{ left: `${leftOf(first)}px` }}>
          {offsets.map(byteCell)}
        </div>
        {hasValues &&
          cellsOf(message)
            .filter(isInView)
            .map((cell) => (
              <span key={cell} class="value" style={placed(cell)} title={`${cell.name}: ${cell.text}`}>
                {cell.isRaw ? "" : fitted(cell.text, cell)}
              </span>
            ))}
        {hasValues && (
          <span class="row-summary" style={{ left: `${leftOf(bodySizeOf(message))}px` }}>
            {summaryOf(message)}
          </span>
        )}
        {span && isInView(span) && <div class="selected" style={placed(span)} />}
      </>
    );
  };

  return (
    <div class="stack-frame" ref={root}>
      <VirtualList
        label="Messages"
        class="stack"
        count={messages.length}
        rowHeight={hasValues ? 2 * LINE_HEIGHT : LINE_HEIGHT}
        width={leftOf(columns.to)}
        cursor={cursor}
        onCursor={props.onCursor}
        onScroll={({ scrollLeft }) => setScrolled(scrollLeft)}
        row={row}
        rowAttributes={(index) => ({
          class: messages[index].malformed ? "malformed" : "",
          title: messages[index].malformed,
          onMouseDown: (event) => {
            props.onCursor(index);
            onPointer(event, event.shiftKey);
          },
          onMouseMove: (event) => onPointer(event, true),
        })}
        keys={{
          ArrowLeft: ({ shiftKey }) => moveCaret((selection?.caret ?? 1) - 1, shiftKey),
          ArrowRight: ({ shiftKey }) => moveCaret((selection?.caret ?? -1) + 1, shiftKey),
          n: selectProposal(1),
          p: selectProposal(-1),
          Escape: () => onSelect(undefined),
          Enter: () => (selection ? props.onName() : props.onJump(messages[cursor])),
        }}
        heading={
          <>
            {band("discover proposes", "proposed", proposals)}
            {hasValues && band("the schema says", "declared", cellsOf(messages[cursor]))}
            <div class="band">
              {gutterCells("time", "frame", "from")}
              <div class="bytes" style={{ left: `${leftOf(first)}px` }}>
                {offsets.map((offset) => (
                  <span key={offset}>{(Math.abs(offset) < 100 || offset % 4 === 0) && offset}</span>
                ))}
              </div>
            </div>
          </>
        }
      />
    </div>
  );
}
