import type { Field, Fields, Value } from "./model.js";

/** Every value at the end of a chain of fields, through any arrays on the way. */
export function valuesAt(fields: Fields, chain: readonly Field[]): Value[] {
  let values: Value[] = [fields];
  for (const { name } of chain) values = values.flatMap((owner) => (owner as Fields)[name] ?? []);
  return values;
}
