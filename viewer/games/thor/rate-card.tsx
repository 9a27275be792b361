import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { RateSteps } from "../../../src/analysis/report/rate.js";
import { Chart } from "../../widgets/chart.js";

interface Props {
  readonly title: string;
  readonly steps: RateSteps;
  readonly color: string;
  readonly now: number | undefined;
}

export function RateCard({ title, steps, color, now }: Props): JSX.Element {
  const { series, range } = useMemo(() => {
    const sorted = steps.rates.toSorted((a, b) => a - b);
    const [lowest, highest] = [sorted[0], sorted[sorted.length - 1]];
    return {
      series: [{ label: title, color, x: steps.seconds, y: steps.rates }],
      range: highest === 0 ? "none" : lowest === highest ? String(lowest) : `${lowest} to ${highest}`,
    };
  }, [steps]);
  const period = `from ${steps.seconds[0].toFixed(0)} s to ${steps.seconds.at(-1)?.toFixed(0)} s`;
  return (
    <section class="card rate">
      <h2>
        {title} <span class="quiet">{range}</span>
      </h2>
      <Chart description={`${title}, ${period}: ${range}`} series={series} shape="steps" xUnit=" s" marker={now} />
    </section>
  );
}
