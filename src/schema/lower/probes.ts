import { type Expression, fieldsIn, fixedValue, nodesIn, replaced } from "../expression.js";
import { fieldsSetBy, type Probe, type Step } from "../steps.js";

/** The cheapest way to an expression's value in a message of these steps. `here` and `rest` are those after them all. */
export function probeOf(expression: Expression, steps: readonly Step[]): Probe {
  const result = replaced(expression, (node) => (node.op === "field" ? node.field.place : undefined));
  const nodes = nodesIn(result);
  const ends = nodes.map((node) =>
    node.op === "peek" && node.isChecked ? (fixedValue(node.at) ?? 0) + node.type.size : 0,
  );
  const unplaced = fieldsIn(result);
  const isNeeded = (step: Step): boolean => fieldsSetBy([step]).some((field) => unplaced.includes(field));
  const needsAll = nodes.some(({ op }) => op === "here" || op === "rest");
  const count = needsAll ? steps.length : unplaced.length && steps.findLastIndex(isNeeded) + 1;
  return { size: Math.max(0, ...ends), steps: steps.slice(0, count), result };
}

/** Conditions in the order in which they can be judged as a message's bytes arrive. */
export function cheapestFirst(probes: readonly Probe[]): Probe[] {
  return probes.toSorted((a, b) => a.steps.length - b.steps.length || a.size - b.size);
}
