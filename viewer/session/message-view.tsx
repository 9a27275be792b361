import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Message } from "../../src/engine/events.js";
import { carrierDetailsOf, type DetailNode, detailsOf } from "../../src/output/details.js";
import { hexText } from "../../src/schema/text.js";
import { VirtualList } from "../widgets/virtual-list.js";

const BYTES_PER_ROW = 8;
// In pixels.
const [ROW_HEIGHT, INDENT, LETTER_WIDTH] = [20, 12, 6.7];
/** The tree scrolls sideways far enough for any address, but not for a long run of bytes. */
const MAX_VALUE_LENGTH = 48;

interface Line {
  readonly node: DetailNode;
  readonly parent: Line | undefined;
  readonly depth: number;
  /** False for the headers around the message, whose bytes are not shown. */
  readonly isInMessage: boolean;
}

function linesOf(nodes: readonly DetailNode[], isInMessage: boolean, parent?: Line): Line[] {
  return nodes.flatMap((node) => {
    const line = { node, parent, depth: parent ? parent.depth + 1 : 0, isInMessage };
    return [line, ...linesOf(node.children, isInMessage, line)];
  });
}

function covers(line: Line | undefined, at: number): boolean {
  return line?.isInMessage === true && at >= line.node.offset && at < line.node.offset + line.node.size;
}

/** A message's fields beside its bytes. Choosing either lights the other. */
export function MessageView({ message }: { message: Message }): JSX.Element {
  const bytes = message.bytes.subarray(message.start, message.end);
  const all = useMemo(() => {
    const carriers = carrierDetailsOf(message).map((layer) => ({ ...layer, label: `in ${layer.label}` }));
    return [...linesOf(detailsOf(message), true), ...linesOf(carriers, false)];
  }, [message]);
  const [closed, setClosed] = useState(() => new Set(all.filter((line) => !line.isInMessage && !line.parent)));
  const [{ chosen, byte }, choose] = useState<{ chosen?: Line; byte: number }>({ byte: -1 });
  const lines = useMemo(() => {
    const isHidden = ({ parent }: Line): boolean => parent !== undefined && (closed.has(parent) || isHidden(parent));
    return all.filter((line) => !isHidden(line));
  }, [all, closed]);

  const chooseLine = (line: Line | undefined): void => {
    if (line) choose({ chosen: line, byte: line.isInMessage && line.node.size > 0 ? line.node.offset : -1 });
  };
  const chooseByte = (wanted: number): void => {
    const at = Math.max(0, Math.min(bytes.length - 1, wanted));
    choose({ chosen: lines.findLast((line) => covers(line, at)), byte: at });
  };
  const isOpen = (line: Line): boolean => line.node.children.length > 0 && !closed.has(line);
  const toggle = (line: Line): void =>
    setClosed(new Set(closed.has(line) ? [...closed].filter((each) => each !== line) : [...closed, line]));
  const cursor = chosen ? lines.indexOf(chosen) : -1;

  const treeWidth = lines.reduce((widest, { node: { label, text }, depth }) => {
    const letters = label.length + 1 + (text.length > MAX_VALUE_LENGTH ? 0 : text.length);
    return Math.max(widest, INDENT * (depth + 1) + LETTER_WIDTH * letters);
  }, 0);

  const treeRow = (index: number): JSX.Element => {
    const { node, depth } = lines[index];
    return (
      <span style={{ paddingLeft: `${INDENT * depth}px` }} title={node.text}>
        <span class="twist" aria-hidden="true" onClick={() => toggle(lines[index])}>
          {node.children.length > 0 && (isOpen(lines[index]) ? "▾" : "▸")}
        </span>
        <span class="quiet">{node.label}</span> {node.text}
      </span>
    );
  };
  const hexRow = (index: number): JSX.Element => {
    const start = index * BYTES_PER_ROW;
    const row = [...bytes.subarray(start, start + BYTES_PER_ROW)];
    return (
      <>
        <span class="quiet">{start.toString(16).padStart(bytes.length > 0xffff ? 5 : 4, "0")}</span>
        <span class="pairs">
          {row
            .map((_, n) => start + n)
            .map((at) => (
              <span
                key={at}
                data-offset={at}
                class={`${covers(chosen, at) ? "lit" : ""} ${at === byte ? "caret" : ""}`}
              >
                {hexText(bytes.subarray(at, at + 1))}
              </span>
            ))}
        </span>
        <span class="quiet">{row.map((code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : "·"))}</span>
      </>
    );
  };

  return (
    <div class="message-view">
      <VirtualList
        label="Fields"
        class="tree"
        role="tree"
        count={lines.length}
        width={treeWidth}
        rowHeight={ROW_HEIGHT}
        cursor={cursor}
        onCursor={(index) => chooseLine(lines[index])}
        row={treeRow}
        rowAttributes={(index) => ({
          "aria-level": lines[index].depth + 1,
          "aria-expanded": lines[index].node.children.length > 0 ? isOpen(lines[index]) : undefined,
        })}
        keys={{
          ArrowLeft: () => (chosen && isOpen(chosen) ? toggle(chosen) : chooseLine(chosen?.parent)),
          ArrowRight: () => (chosen && closed.has(chosen) ? toggle(chosen) : chooseLine(lines[cursor + 1])),
        }}
      />
      <VirtualList
        label="Bytes"
        class="hex"
        count={Math.ceil(bytes.length / BYTES_PER_ROW)}
        rowHeight={ROW_HEIGHT}
        cursor={Math.floor(byte / BYTES_PER_ROW)}
        onCursor={(index) => chooseByte(index * BYTES_PER_ROW + (Math.max(0, byte) % BYTES_PER_ROW))}
        row={hexRow}
        rowAttributes={(index) => ({
          onClick: ({ target }) => chooseByte(Number((target as HTMLElement).dataset.offset ?? index * BYTES_PER_ROW)),
        })}
        keys={{ ArrowLeft: () => chooseByte(byte - 1), ArrowRight: () => chooseByte(byte + 1) }}
      />
    </div>
  );
}
