import type { CSSProperties, JSX } from "preact";
import type { Lane, Mark, Span } from "../../src/analysis/report/lanes.js";
import type { Endpoint } from "../../src/net/address.js";
import type { Jump, Session } from "../model/session.js";
import { moveAmongButtons } from "../widgets/arrow-keys.js";

const MAX_LANES = 100;
/** Of several like things in one such part of the width, only the first is drawn. */
const PARTS = 120;
const STATE_COLORS = 4;
const SHAPES: Record<Mark["shape"], { readonly sign: string; readonly meaning: string }> = {
  file: { sign: "◆", meaning: "file" },
  fault: { sign: "✕", meaning: "fault" },
  end: { sign: "▌", meaning: "connection ends" },
  chat: { sign: "❝", meaning: "chat" },
};

/** Round seconds for the axis. */
function ticksOf(from: number, to: number): number[] {
  const rough = (to - from) / 6;
  const step =
    [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough) ?? 1;
  return Array.from({ length: 8 }, (_, n) => Number(((Math.ceil(from / step) + n) * step).toPrecision(10))).filter(
    (tick) => tick <= to,
  );
}

function thinned<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  return [...new Map(items.toReversed().map((item) => [keyOf(item), item])).values()].reverse();
}

function classOf({ tone }: Span): string {
  return typeof tone === "number" ? `state-${Math.abs(tone) % STATE_COLORS}` : `state-${tone}`;
}

/** The longest stretch of a span that no mark lies on. */
function labelPlace({ seconds, until }: Pick<Span, "seconds" | "until">, marks: readonly Mark[]): CSSProperties {
  const within = marks.map((mark) => (mark.seconds - seconds) / (until - seconds)).filter((at) => at > 0 && at < 1);
  const edges = [0, ...within.sort((a, b) => a - b), 1];
  const gaps = edges.slice(1).map((edge, n) => ({ left: edges[n], width: edge - edges[n] }));
  const { left, width } = gaps.reduce((best, gap) => (gap.width > best.width ? gap : best));
  return { left: `${100 * left}%`, width: `${100 * width}%` };
}

interface Props {
  readonly session: Session;
  /** The end that the timeline is narrowed to. */
  readonly chosen: Endpoint | undefined;
  readonly onChoose: (end: Endpoint | undefined) => void;
  readonly onJump: (target: Parameters<Jump>[0], within: Endpoint) => void;
}

export function Lanes({ session, chosen, onChoose, onJump }: Props): JSX.Element {
  const { lanes, from } = session.facts;
  const to = Math.max(session.facts.to, from + 0.01);
  const share = (seconds: number): number => Math.max(0, Math.min(1, (seconds - from) / (to - from)));
  const part = (seconds: number): number => Math.round(PARTS * share(seconds));
  const shapes = [...new Set(lanes.flatMap(({ marks }) => marks.map(({ shape }) => shape)))];

  const spanButton = (span: Span, end: Endpoint, marks: readonly Mark[]): JSX.Element => {
    const width = share(span.until) - share(span.seconds);
    return (
      <button
        type="button"
        key={span}
        tabIndex={-1}
        class={`span ${classOf(span)}`}
        // A short span is drawn wider than it is, so it must lie above its neighbours.
        style={{
          left: `${100 * share(span.seconds)}%`,
          width: `${100 * width}%`,
          zIndex: PARTS - Math.round(PARTS * width),
        }}
        title={`${span.label}, from ${span.seconds.toFixed(3)} s to ${span.until.toFixed(3)} s`}
        onClick={() => onJump({ frame: span.frame }, end)}
      >
        <span style={labelPlace({ seconds: Math.max(from, span.seconds), until: Math.min(to, span.until) }, marks)}>
          {span.label}
        </span>
      </button>
    );
  };
  const markButton = (mark: Mark, end: Endpoint): JSX.Element => (
    <button
      type="button"
      key={mark}
      tabIndex={-1}
      class={`mark ${mark.shape}`}
      style={{ left: `${100 * share(mark.seconds)}%` }}
      title={`${mark.label}, at ${mark.seconds.toFixed(3)} s`}
      aria-label={mark.label}
      onClick={() => onJump({ frame: mark.frame }, end)}
    >
      {SHAPES[mark.shape].sign}
    </button>
  );
  const track = (lane: Lane): JSX.Element[] => {
    const spans = thinned(lane.spans, (span) => `${span.label} ${part(span.seconds)} ${part(span.until)}`);
    const marks = thinned(lane.marks, (mark) => `${mark.shape} ${part(mark.seconds)}`);
    return [
      ...spans.map((span) => spanButton(span, lane.end, marks)),
      ...marks.map((mark) => markButton(mark, lane.end)),
    ];
  };
  const laneRow = (lane: Lane, index: number): JSX.Element => (
    <div class="lane" key={lane.end.text}>
      <button
        type="button"
        class="lane-name"
        tabIndex={index === 0 ? 0 : -1}
        title={`Show only ${lane.end.text}`}
        aria-pressed={lane.end.text === chosen?.text}
        onClick={() => onChoose(lane.end.text === chosen?.text ? undefined : lane.end)}
      >
        {session.nameOf(lane.end)}
      </button>
      <div class="track">{track(lane)}</div>
    </div>
  );

  return (
    <section class="card lanes" aria-label="Lanes">
      <h2>
        Over time
        <span class="legend">
          {shapes.map((shape) => (
            <span key={shape}>
              <b class={shape}>{SHAPES[shape].sign}</b> {SHAPES[shape].meaning}
            </span>
          ))}
        </span>
      </h2>
      {lanes.length === 0 ? (
        <p class="quiet">Nobody took part for more than a moment.</p>
      ) : (
        <div class="lane-list" role="toolbar" aria-label="Pods and players" onKeyDown={moveAmongButtons}>
          {lanes.slice(0, MAX_LANES).map(laneRow)}
          {lanes.length > MAX_LANES && <p class="quiet">and {lanes.length - MAX_LANES} more</p>}
          <div class="lane axis">
            <span />
            <div class="track">
              {ticksOf(from, to).map((tick) => (
                <span key={tick} class="tick" style={{ left: `${100 * share(tick)}%` }}>
                  {tick} s
                </span>
              ))}
            </div>
          </div>
        </div>
      )}
    </section>
  );
}
