// How usual each run of fields is, before any value is seen. The figures are estimates of programmers' habits.
import type { Form, Reading } from "./reading.js";

/** `packed` has no gaps, `aligned` puts a number at a multiple of its size, and `words` uses 32 bits for nearly all. */
export const PACKINGS = ["packed", "aligned", "words"] as const;
export type Packing = (typeof PACKINGS)[number];

/** Fields come in runs of one class. The first four are the integers. */
const [BYTE, SHORT, WORD, LONG, FLOAT, PADDING, OTHER] = [0, 1, 2, 3, 4, 5, 6];
export const CLASSES = 7;
/** What stands before the first field. */
export const START = OTHER;
const ALIGNMENTS = [1, 2, 4, 4, 4, 1, 1];
const SHARES: Readonly<Record<Packing, readonly number[]>> = {
  packed: [0.33, 0.33, 0.2, 0.03, 0.05, 0, 0.06],
  aligned: [0.14, 0.28, 0.4, 0.06, 0.06, 0.05, 0.06],
  words: [0.06, 0.08, 0.66, 0.02, 0.11, 0.5, 0.07],
};
const SAME_CLASS = 0.35;
const MISALIGNED = 0.01;

/** Within its class. A form that comes in many sizes pays for the choice of one. */
const FORM_BITS: Readonly<Record<Form, number>> = {
  integer: 0,
  float: 0,
  address: 2,
  text: 3,
  "wide-text": 5,
  digits: 5,
  bytes: 5,
  padding: 0,
};

export function classOf({ form, size }: Reading): number {
  if (form === "integer") return size === 1 ? BYTE : size === 2 ? SHORT : size === 4 ? WORD : LONG;
  return form === "float" ? FLOAT : form === "padding" ? PADDING : OTHER;
}

export function formBits({ form, size }: Reading): number {
  return FORM_BITS[form] + (form === "float" && size === 8 ? 4 : 0);
}

function nextClasses(packing: Packing, position: number, last: number): number[] {
  const weights = SHARES[packing].map((usual, next) => {
    if (next === PADDING) return (last === BYTE || last === START) && position === 1 ? usual : 0;
    // Where alignment leaves no choice, a run of bytes needs no help.
    const isRun = last < PADDING && (last !== BYTE || packing === "packed");
    const weight = !isRun ? usual : (1 - SAME_CLASS) * usual + (next === last ? SAME_CLASS : 0);
    const alignment = packing === "words" && next === OTHER ? 4 : ALIGNMENTS[next];
    return packing === "packed" || position % alignment === 0 ? weight : weight * MISALIGNED;
  });
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => Math.log2(weight / total));
}

const TRANSITIONS = PACKINGS.map((packing) =>
  [0, 1, 2, 3].map((position) => Array.from({ length: CLASSES }, (_, last) => nextClasses(packing, position, last))),
);

/** Log2 of the probability of a class of field: by position modulo 4, the class before it, and its own. */
export function transitionsOf(packing: Packing): readonly (readonly (readonly number[])[])[] {
  return TRANSITIONS[PACKINGS.indexOf(packing)];
}
