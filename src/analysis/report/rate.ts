/** From each of `seconds` on, the rate is that of the same index. The last entry marks the end. */
export interface RateSteps {
  readonly seconds: number[];
  readonly rates: number[];
}

/** Counts how often something happens in each second, from the first time that it is told of to the last. */
export class Rate {
  private readonly counts = new Map<number, number>();
  private from: number | undefined = undefined;
  private duration = 0;

  /** The part of a second at the end is joined to the second before it, since alone it would look like a dip. */
  get steps(): RateSteps {
    const { from = 0, counts } = this;
    const duration = Math.max(1, this.duration);
    const last = Math.floor(duration) - 1;
    const lastCount = (counts.get(last) ?? 0) + (counts.get(last + 1) ?? 0);
    const lastRate = Number((lastCount / (duration - last)).toFixed(1));
    // A step is needed only where something was counted and just after, so a long silence costs nothing.
    const changes = new Set([0, ...[...counts.keys()].flatMap((second) => [second, second + 1])]);
    const earlier = [...changes].filter((second) => second < last).sort((a, b) => a - b);
    return {
      seconds: [...earlier, last, duration].map((second) => from + second),
      rates: [...earlier.map((second) => counts.get(second) ?? 0), lastRate, lastRate],
    };
  }

  /** A count of 0 says only that the time has come. */
  add(seconds: number, count: number): void {
    this.from ??= seconds;
    const elapsed = seconds - this.from;
    this.duration = Math.max(this.duration, elapsed);
    const second = Math.floor(elapsed);
    if (count > 0 && second >= 0) this.counts.set(second, (this.counts.get(second) ?? 0) + count);
  }
}
