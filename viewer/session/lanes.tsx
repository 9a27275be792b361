import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Lane, lanesOf, type Mark } from "../model/lanes.js";
import { type Session, secondsOf } from "../model/session.js";

const MAX_LANES = 40;
/** Of several things in one such part of the width, only the first is drawn. */
const PARTS = 120;
const SIGNS: Record<Mark["shape"], string> = { file: "◆", fault: "✕", end: "▌", chat: "❝" };
const LEGEND: Record<Mark["shape"], string> = {
  file: "egg or map",
  fault: "fault",
  end: "connection ends",
  chat: "chat",
};

/** Round seconds for an axis. */
export function ticksOf(from: number, to: number): number[] {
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

export function Lanes({ session, onJump }: { session: Session; onJump: (frame: number) => void }): JSX.Element {
  const { lanes, from, to } = useMemo(() => {
    const times = session.events.map((event) => secondsOf(session, event));
    const first = times.reduce((a, b) => Math.min(a, b), times[0] ?? 0);
    return { lanes: lanesOf(session), from: first, to: times.reduce((a, b) => Math.max(a, b), first + 0.01) };
  }, [session]);
  const share = (seconds: number): number => (seconds - from) / (to - from);
  const percent = (part: number): string => `${100 * part}%`;
  const shapes = [...new Set(lanes.flatMap(({ marks }) => marks.map(({ shape }) => shape)))];

  const track = ({ spans, marks }: Lane): JSX.Element[] => [
    ...thinned(spans, (span) => `${Math.round(PARTS * share(span.from))} ${Math.round(PARTS * share(span.to))}`).map(
      (span) => (
        <button
          type="button"
          key={span}
          class={`span state-${span.state === undefined ? "none" : Math.abs(span.state) % 4}`}
          style={{ left: percent(share(span.from)), width: percent(share(span.to) - share(span.from)) }}
          title={`${span.label}, from frame ${span.frame}`}
          onClick={() => onJump(span.frame)}
        >
          {span.label}
        </button>
      ),
    ),
    ...thinned(marks, (mark) => `${mark.shape} ${Math.round(PARTS * share(mark.at))}`).map((mark) => (
      <button
        type="button"
        key={mark}
        class={`mark ${mark.shape}`}
        style={{ left: percent(share(mark.at)) }}
        title={mark.label}
        aria-label={mark.label}
        onClick={() => onJump(mark.frame)}
      >
        {SIGNS[mark.shape]}
      </button>
    )),
  ];

  return (
    <section class="card lanes" aria-label="Lanes">
      <h2>
        Over time
        <span class="legend">
          {shapes.map((shape) => (
            <span key={shape}>
              <b class={shape}>{SIGNS[shape]}</b> {LEGEND[shape]}
            </span>
          ))}
        </span>
      </h2>
      {lanes.length === 0 && <p class="quiet">No pod or player took part.</p>}
      <div class="lane-list">
        {lanes.slice(0, MAX_LANES).map((lane) => (
          <div class="lane" key={lane.address}>
            <span class="lane-name" title={lane.address}>
              {lane.name}
            </span>
            <div class="track">{track(lane)}</div>
          </div>
        ))}
        {lanes.length > MAX_LANES && <p class="quiet">and {lanes.length - MAX_LANES} more</p>}
      </div>
      {lanes.length > 0 && (
        <div class="lane axis">
          <span />
          <div class="track">
            {ticksOf(from, to).map((tick) => (
              <span key={tick} class="tick" style={{ left: percent(share(tick)) }}>
                {tick} s
              </span>
            ))}
          </div>
        </div>
      )}
    </section>
  );
}
