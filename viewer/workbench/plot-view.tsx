import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted, type Message } from "../../src/engine/events.js";
import { grouped } from "../../src/schema/grouped.js";
import { type Jump, type Session, secondsOf } from "../model/session.js";
import { Chart, SERIES_COLORS, type Series } from "../widgets/chart.js";
import type { Channel } from "./channels.js";
import { valueText } from "./readings.js";

/** No line is drawn across a pause this many times longer than the sender's usual one. */
const PAUSE_FACTOR = 10;
const MIN_PAUSE_SECONDS = 1;
const MAX_SENDERS_NAMED = 16;
/** No field can have this name. */
const TIME = "capture time";

/** The names of the plotted channels. */
export interface Axes {
  readonly x?: string;
  readonly y?: string;
}

interface Props {
  readonly session: Session;
  readonly messages: readonly Message[];
  /** By the heading under which they are offered. */
  readonly channels: Readonly<Record<string, readonly Channel[]>>;
  readonly axes: Axes;
  readonly onAxes: (axes: Axes) => void;
  readonly onJump: Jump;
}

type SenderSeries = Series & { readonly messages: readonly Message[] };

function seriesOf(session: Session, all: readonly Message[], x: Channel, y: Channel): SenderSeries[] {
  const plotted = all.filter((message) => Number.isFinite(x.valueIn(message) + y.valueIn(message)));
  return [...grouped(plotted, ({ flow }) => session.nameOf(flow.src))].map(([label, messages], n) => {
    const pauses = Float64Array.from(
      messages,
      (message, at) => secondsOf(session, message) - secondsOf(session, messages[at - 1] ?? message),
    );
    const longest = Math.max(MIN_PAUSE_SECONDS, PAUSE_FACTOR * pauses.toSorted()[pauses.length >> 1]);
    return {
      label,
      color: SERIES_COLORS[n % SERIES_COLORS.length],
      x: messages.map(x.valueIn),
      y: messages.map(y.valueIn),
      isJoined: (index) => pauses[index] <= longest,
      messages,
    };
  });
}

/** One number over time, or two as a path, with a line for each sender. */
export function PlotView({ session, messages, channels, axes, onAxes, onJump }: Props): JSX.Element {
  const all = Object.values(channels).flat();
  const time = useMemo((): Channel => ({ name: TIME, valueIn: (message) => secondsOf(session, message) }), [session]);
  const varies = ({ valueIn }: Channel): boolean => new Set(messages.slice(0, 100).map(valueIn)).size > 1;
  const x = all.find(({ name }) => name === axes.x) ?? time;
  const y = all.find(({ name }) => name === axes.y) ?? all.find(varies) ?? all.at(0);
  const series = useMemo(() => (y ? seriesOf(session, messages, x, y) : []), [messages, x.name, y?.name]);
  if (!y)
    return (
      <p class="quiet empty">
        These messages have no number to plot. Select bytes under Compare, and read them as one.
      </p>
    );

  const left = messages.length - series.reduce((sum, each) => sum + each.x.length, 0);
  const options = Object.entries(channels).map(
    ([heading, group]) =>
      group.length > 0 && (
        <optgroup key={heading} label={heading}>
          {group.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </optgroup>
      ),
  );
  return (
    <div class="plot">
      <div class="toolbar">
        <select
          aria-label="Plot"
          value={y.name}
          onChange={(event) => onAxes({ ...axes, y: event.currentTarget.value })}
        >
          {options}
        </select>
        over
        <select
          aria-label="Over"
          value={x.name}
          onChange={(event) => onAxes({ y: y.name, x: event.currentTarget.value })}
        >
          <option>{TIME}</option>
          {options}
        </select>
        <span class="legend">
          {series.slice(0, MAX_SENDERS_NAMED).map(({ label, color }) => (
            <span key={label}>
              <b style={{ color }}>●</b> {label}
            </span>
          ))}
          {series.length > MAX_SENDERS_NAMED && `and ${series.length - MAX_SENDERS_NAMED} more`}
        </span>
      </div>
      {series.length > 0 && (
        <Chart
          description={`${y.name} over ${x.name}, from ${counted(series.length, "sender")}`}
          series={series}
          shape="line"
          xUnit={x === time ? " s" : ""}
          describe={({ series: n, index }) => {
            const { label, messages, x: xs, y: ys } = series[n];
            return `${label}, frame ${messages[index].frame}: ${y.name} ${valueText(ys[index])}, ${x.name} ${valueText(xs[index])}`;
          }}
          onPick={({ series: n, index }) => onJump(series[n].messages[index])}
        />
      )}
      <p class="quiet">
        Click a point to go to its message. Drag to zoom in.
        {left > 0 && ` Left out: ${counted(left, "message")} without such a number.`}
      </p>
    </div>
  );
}
