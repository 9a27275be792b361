// The pieces that the schema file's format is built from.
import * as v from "valibot";

export const MAX_EXTENT = 1 << 20;

export const about = <Schema extends v.GenericSchema>(
  description: string,
  schema: Schema,
): v.GenericSchema<v.InferInput<Schema>, v.InferOutput<Schema>> => v.pipe(schema, v.description(description));
export const text = (limit: number): v.GenericSchema<string> =>
  v.pipe(
    v.string("write text, in quotes if it looks like a number"),
    v.maxLength(limit, `write at most ${limit} characters`),
  );
export const whole = (min: number, max: number): v.GenericSchema<number> => {
  const advice = `write a whole number from ${min} to ${max}`;
  return v.pipe(v.number(advice), v.integer(advice), v.minValue(min, advice), v.maxValue(max, advice));
};
export const list = <Item extends v.GenericSchema>(item: Item): v.ArraySchema<Item, string> =>
  v.array(item, "write a list: [a, b], or a line with - for each");
export const oneOf = <const Choices extends readonly string[]>(choices: Choices): v.PicklistSchema<Choices, string> =>
  v.picklist(choices, `write one of ${choices.join(", ")}`);

export const name = text(64);
export const expression = text(1000);
export const flag = v.boolean("write true or false");
export const described = {
  doc: v.optional(text(2000)),
  inferred: v.optional(about("Worked out from traffic, not recorded anywhere.", flag)),
};

/** Like a union, but the input picks the option, so that a mistake inside it is reported where it is. */
export function either<First extends v.GenericSchema, Second extends v.GenericSchema>(
  isFirst: (input: unknown) => boolean,
  first: First,
  second: Second,
): v.GenericSchema<v.InferInput<First | Second>, v.InferOutput<First | Second>> {
  const both = v.union([first, second]);
  // The JSON Schema is made without an input.
  return v.lazy((input) => (input === undefined ? both : isFirst(input) ? first : second)) as never;
}

export const isMap = (input: unknown): boolean => typeof input === "object" && !Array.isArray(input);
