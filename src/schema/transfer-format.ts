import * as v from "valibot";
import { described, expression, list, MAX_EXTENT, name, oneOf, text, whole } from "./format-parts.js";
import { ENCODINGS } from "./types.js";

const values = v.record(name, whole(-(2 ** 31), 2 ** 32 - 1), "write field: value pairs");
const color = v.pipe(v.string(), v.regex(/^#[\da-fA-F]{6}$/, 'write a colour such as "#2b2f3a"'));
export const transfer = v.strictObject({
  name,
  message: name,
  variant: v.optional(name),
  offset: expression,
  offsetUnit: v.optional(whole(1, MAX_EXTENT)),
  length: name,
  total: v.union([name, whole(1, 16 * MAX_EXTENT)]),
  data: name,
  chunkSize: v.optional(whole(1, MAX_EXTENT)),
  content: v.optional(
    v.variant(
      "format",
      [
        v.strictObject({
          format: v.literal("ini"),
          encoding: oneOf(ENCODINGS),
          section: text(100),
          headline: list(text(100)),
        }),
        v.strictObject({
          format: v.literal("grid"),
          width: whole(1, 1024),
          colors: v.pipe(list(color), v.maxLength(255)),
        }),
      ],
      "write ini or grid",
    ),
  ),
  acknowledgement: v.optional(v.strictObject({ name, match: values, guess: v.optional(values) })),
  ...described,
});
