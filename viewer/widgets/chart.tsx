import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { useSize } from "./use-size.js";

/** A canvas cannot follow the theme by itself, so these can be read on both backgrounds. */
export const SERIES_COLORS = ["#3b82f6", "#e07b00", "#1fa463", "#d6409f", "#8e6be8", "#0fa3b1", "#b08d00", "#e5484d"];
const [AXIS_COLOR, GRID_COLOR] = ["#7b8496", "#7b849630"];
/** How near to a point the pointer must be, in pixels. */
const REACH = 24;
/** With more points than this in a series, their dots would only thicken the line. */
const MAX_DOTS = 1500;

export interface Series {
  readonly label: string;
  readonly color: string;
  readonly x: readonly number[];
  readonly y: readonly number[];
  /** Whether a line leads to this point from the one before. By default it does. */
  readonly isJoined?: (index: number) => boolean;
}

export interface Point {
  readonly series: number;
  readonly index: number;
}

interface Props {
  /** What it shows, in words, for those who cannot see it. */
  readonly description: string;
  /** The chart is drawn afresh when this is another array. */
  readonly series: readonly Series[];
  /** With `steps`, a value holds until the next point, and the axis starts at 0. */
  readonly shape: "line" | "steps";
  readonly xUnit?: string;
  /** Where a vertical line is drawn. */
  readonly marker?: number;
  readonly describe?: (point: Point) => string;
  readonly onPick?: (point: Point) => void;
}

function pathsOf(plot: uPlot, { x, y, isJoined }: Series, shape: Props["shape"]): uPlot.Series.Paths {
  const [stroke, fill, clip] = [new Path2D(), new Path2D(), new Path2D()];
  const radius = 2 * devicePixelRatio;
  const { left, top, width, height } = plot.bbox;
  clip.rect(left - radius, top - radius, width + 2 * radius, height + 2 * radius);
  const { min = 0, max = 0 } = plot.scales.x;
  const hasDots = shape === "line" && x.filter((value) => value >= min && value <= max).length <= MAX_DOTS;
  let [lastLeft, lastTop] = [Number.NaN, Number.NaN];
  for (let n = 0; n < x.length; n++) {
    const [atLeft, atTop] = [Math.round(plot.valToPos(x[n], "x", true)), Math.round(plot.valToPos(y[n], "y", true))];
    if (atLeft === lastLeft && atTop === lastTop) continue;
    const isFirst = n === 0 || isJoined?.(n) === false;
    if (shape === "steps" && !isFirst) stroke.lineTo(atLeft, lastTop);
    stroke[isFirst ? "moveTo" : "lineTo"](atLeft, atTop);
    if (hasDots || (isFirst && shape === "line")) {
      fill.moveTo(atLeft + radius, atTop);
      fill.arc(atLeft, atTop, radius, 0, 2 * Math.PI);
    }
    [lastLeft, lastTop] = [atLeft, atTop];
  }
  return { stroke, fill, clip };
}

function nearestPoint(plot: uPlot, series: readonly Series[], { offsetX, offsetY }: MouseEvent): Point | undefined {
  let [nearest, distance]: [Point | undefined, number] = [undefined, REACH];
  for (const [n, { x, y }] of series.entries()) {
    for (let index = 0; index < x.length; index++) {
      const each = Math.hypot(plot.valToPos(x[index], "x") - offsetX, plot.valToPos(y[index], "y") - offsetY);
      if (each < distance) [nearest, distance] = [{ series: n, index }, each];
    }
  }
  return nearest;
}

/** Lone values and flat lines get room around them too. */
function padded(min: number, max: number): uPlot.Range.MinMax {
  const margin = (max - min) / 25 || Math.abs(max) / 10 || 1;
  return [min - margin, max + margin];
}

function tickText(value: number): string {
  const size = Math.abs(value);
  return size >= 1e10 || (size > 0 && size < 1e-4) ? value.toExponential(2) : String(Number(value.toPrecision(10)));
}

function optionsOf({ series, shape, xUnit = "" }: Props): Omit<uPlot.Options, "width" | "height"> {
  const axis = (unit: string): uPlot.Axis => ({
    stroke: AXIS_COLOR,
    font: "11px system-ui, sans-serif",
    grid: { stroke: GRID_COLOR, width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map((tick) => tickText(tick) + unit),
  });
  const isSteps = shape === "steps";
  return {
    // In this mode each series has x values of its own, in any order.
    mode: 2,
    legend: { show: false },
    padding: [10, 18, 0, 0],
    cursor: { show: !isSteps, points: { show: false }, dataIdx: () => null, drag: { x: true, y: true, dist: 6 } },
    scales: {
      x: { time: false, range: (_, min, max) => (isSteps ? [min, max] : padded(min, max)) },
      y: { range: (_, min, max) => (isSteps ? [0, Math.max(4, Math.ceil(1.15 * max))] : padded(min, max)) },
    },
    axes: [
      { ...axis(xUnit), size: 24, space: 80 },
      {
        ...axis(""),
        space: 22,
        size: (_, labels) => 14 + 7 * Math.max(2, ...(labels ?? []).map((each) => each.length)),
      },
    ],
    series: [
      {},
      ...series.map(
        (each): uPlot.Series => ({
          stroke: each.color,
          fill: each.color,
          width: isSteps ? 2 : 1,
          facets: [
            { scale: "x", auto: true },
            { scale: "y", auto: true },
          ],
          paths: (plot) => pathsOf(plot, each, shape),
        }),
      ),
    ],
  };
}

/** Dragging zooms in. The arrow keys step through the points, and Enter picks one. */
export function Chart(props: Props): JSX.Element {
  const { description, series, marker, describe, onPick } = props;
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const [library, setLibrary] = useState<{ readonly default: typeof uPlot }>();
  const [plot, setPlot] = useState<uPlot>();
  const [point, setPoint] = useState<Point & { readonly of: readonly Series[] }>();
  const [isZoomed, setZoomed] = useState(false);
  const [zoomsUndone, setZoomsUndone] = useState(0);
  const [, redraw] = useState(0);
  const pointed = point?.of === series ? point : undefined;
  const wasShown = useRef(false);
  wasShown.current ||= size.width > 0;

  useLayoutEffect(() => {
    // The library is started only now, so that it does not slow the opening of the page.
    void import("uplot").then(setLibrary);
  }, []);
  useLayoutEffect(() => {
    if (!wasShown.current || !library) return;
    const data = [null, ...series.map(({ x, y }) => [x, y])] as unknown as uPlot.AlignedData;
    const hooks = { draw: [() => redraw((count) => count + 1)], setSelect: [() => setZoomed(true)] };
    const fresh = new library.default({ ...optionsOf(props), ...size, hooks }, data, frame.current as HTMLElement);
    fresh.over.onmousemove = (event) => {
      const nearest = onPick && nearestPoint(fresh, series, event);
      setPoint(nearest && { ...nearest, of: series });
    };
    fresh.over.onclick = (event) => {
      const nearest = nearestPoint(fresh, series, event);
      if (nearest) onPick?.(nearest);
    };
    setPlot(fresh);
    setZoomed(false);
    return () => fresh.destroy();
  }, [series, wasShown.current, library, zoomsUndone]);
  useEffect(() => {
    if (size.width > 0) plot?.setSize(size);
  }, [size]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== event.currentTarget) return;
    if (event.key === "Enter" && pointed) onPick?.(pointed);
    const along = { ArrowRight: 1, ArrowLeft: -1 }[event.key] ?? 0;
    const across = { ArrowDown: 1, ArrowUp: -1 }[event.key] ?? 0;
    if (!(along || across) || series.length === 0) return;
    event.preventDefault();
    const next = ((pointed?.series ?? 0) + across + series.length) % series.length;
    const index = pointed ? Math.max(0, Math.min(series[next].x.length - 1, pointed.index + along)) : 0;
    setPoint({ series: next, index, of: series });
  };
  const pixels = (value: number, scale: "x" | "y"): string =>
    `${(plot?.valToPos(value, scale, true) ?? 0) / devicePixelRatio}px`;

  return (
    <figure class="chart" aria-label={description} tabIndex={onPick ? 0 : undefined} onKeyDown={onKeyDown}>
      <div ref={frame} class="chart-frame" />
      {marker !== undefined && <div class="chart-marker" style={{ left: pixels(marker, "x") }} />}
      {isZoomed && (
        <button type="button" class="button chart-zoom" onClick={() => setZoomsUndone(zoomsUndone + 1)}>
          Zoom out
        </button>
      )}
      {pointed && (
        <>
          <div
            class="chart-point"
            style={{
              left: pixels(series[pointed.series].x[pointed.index], "x"),
              top: pixels(series[pointed.series].y[pointed.index], "y"),
            }}
          />
          <output class="chart-caption">{describe?.(pointed)}</output>
        </>
      )}
    </figure>
  );
}
