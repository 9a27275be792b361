import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Point } from "../games/thor/replays.js";
import { ticksOf } from "../session/lanes.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [400, 96, 28, 8, 18];

interface Props {
  readonly title: string;
  readonly points: readonly Point[];
  /** Bars a second wide, instead of a line. */
  readonly hasBars?: boolean;
  /** The axis goes at least this high. */
  readonly height: number;
  readonly from: number;
  readonly to: number;
  readonly now: number;
}

export function Plot({ title, points, hasBars, height, from, to, now }: Props): JSX.Element {
  const highest = useMemo(
    () => Math.ceil(points.reduce((most, { value }) => Math.max(most, value), height) / 2) * 2,
    [points],
  );
  const x = (at: number): number => LEFT + ((Math.min(at, to) - from) / (to - from)) * (WIDTH - LEFT - 14);
  const y = (value: number): number => HEIGHT - BOTTOM - (value / highest) * (HEIGHT - BOTTOM - TOP);
  const path = useMemo(() => {
    const steps = points.map(({ at, value }, n) =>
      hasBars
        ? `M${x(at)} ${y(0)}V${y(value)}H${Math.max(x(at) + 1, x(at + 0.9))}V${y(0)}`
        : `${n ? "L" : "M"}${x(at).toFixed(1)} ${y(value).toFixed(1)}`,
    );
    return steps.join("");
  }, [points]);
  return (
    <section class="card plot">
      <h2>{title}</h2>
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={title}>
        {[0, highest / 2, highest].map((value) => (
          <g key={value}>
            <line class="grid" x1={LEFT} x2={x(to)} y1={y(value)} y2={y(value)} />
            <text x={LEFT - 6} y={y(value) + 3} text-anchor="end">
              {value}
            </text>
          </g>
        ))}
        {ticksOf(from, to).map((tick) => (
          <text key={tick} x={x(tick)} y={HEIGHT - 4} text-anchor="middle">
            {tick} s
          </text>
        ))}
        <path class={hasBars ? "bars" : "curve"} d={path} />
        <line class="now" x1={x(now)} x2={x(now)} y1={TOP} y2={y(0)} />
      </svg>
    </section>
  );
}
