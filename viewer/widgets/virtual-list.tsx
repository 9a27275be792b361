import type { ComponentChildren, HTMLAttributes, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "./use-size.js";

const SPARE_ROWS = 8;

interface Props {
  readonly label: string;
  readonly class: string;
  readonly role?: "listbox" | "tree";
  readonly count: number;
  readonly rowHeight: number;
  /** The chosen row, or -1. It is kept in view. */
  readonly cursor: number;
  readonly onCursor: (index: number) => void;
  readonly row: (index: number) => ComponentChildren;
  readonly rowAttributes?: (index: number) => HTMLAttributes<HTMLDivElement>;
  /** What keys do, beside those that move from row to row. */
  readonly keys?: Readonly<Record<string, (event: KeyboardEvent) => void>>;
  /** It stays above the rows. */
  readonly heading?: ComponentChildren;
  /** In pixels, for rows that scroll sideways. */
  readonly width?: number;
  readonly onScroll?: (list: HTMLElement) => void;
}

/** A list that is one stop for the Tab key, and draws only the rows in view, so that it can have any number. */
export function VirtualList(props: Props): JSX.Element {
  const { role = "listbox", count, rowHeight, cursor, onCursor } = props;
  const [list, heading, id] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null), useId()];
  const [top, setTop] = useState(0);
  const { height } = useSize(list);
  const isVisible = height > 0;

  useLayoutEffect(() => {
    const element = list.current as HTMLDivElement;
    if (cursor >= 0 && isVisible) {
      const y = cursor * rowHeight;
      const room = element.clientHeight - (heading.current?.offsetHeight ?? 0) - rowHeight;
      const isFar = y < element.scrollTop - rowHeight || y > element.scrollTop + room + rowHeight;
      element.scrollTop = isFar ? y - room / 2 : Math.max(Math.min(element.scrollTop, y), y - room);
    }
    setTop(element.scrollTop);
  }, [cursor, count, rowHeight, isVisible]);

  const page = Math.max(1, Math.floor(height / rowHeight) - 1);
  const move = (rows: number) => (): void => {
    if (count > 0) onCursor(Math.max(0, Math.min(count - 1, cursor + rows)));
  };
  const keys: Props["keys"] = {
    ArrowDown: move(1),
    j: move(1),
    ArrowUp: move(-1),
    k: move(-1),
    PageDown: move(page),
    PageUp: move(-page),
    End: move(count),
    Home: move(-count),
    ...props.keys,
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target !== event.currentTarget) return;
    event.preventDefault();
    keys[event.key](event);
  };

  const first = Math.max(0, Math.floor(top / rowHeight) - SPARE_ROWS);
  const end = Math.min(count, first + Math.ceil(innerHeight / rowHeight) + 2 * SPARE_ROWS);
  const rows = Array.from({ length: Math.max(0, end - first) }, (_, n) => first + n).map((index) => (
    // biome-ignore lint/a11y: the role follows the list's, and the list handles the keys for all its rows
    <div
      key={index}
      id={`${id}-${index}`}
      role={role === "tree" ? "treeitem" : "option"}
      aria-selected={index === cursor}
      aria-posinset={index + 1}
      aria-setsize={count}
      style={{ top: `${index * rowHeight}px`, height: `${rowHeight}px` }}
      onClick={() => onCursor(index)}
      {...props.rowAttributes?.(index)}
    >
      {props.row(index)}
    </div>
  ));
  const minWidth = props.width && `${props.width}px`;

  return (
    // biome-ignore lint/a11y: the role is one of two that take these attributes
    <div
      ref={list}
      class={`virtual ${props.class}`}
      role={role}
      aria-label={props.label}
      aria-activedescendant={cursor >= 0 ? `${id}-${cursor}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget }) => {
        setTop(currentTarget.scrollTop);
        props.onScroll?.(currentTarget);
      }}
    >
      <div ref={heading} class="virtual-heading" style={{ minWidth }}>
        {props.heading}
      </div>
      <div class="virtual-rows" style={{ height: `${count * rowHeight}px`, minWidth }}>
        {rows}
      </div>
      {count === 0 && <p class="quiet empty">Nothing to show.</p>}
    </div>
  );
}
