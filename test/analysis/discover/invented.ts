// Invents protocols, with messages whose field boundaries are known by construction.
import fc from "fast-check";
import type { Sample } from "../../../src/analysis/discover/rows.js";
import { concat, integer } from "../../support/packets.js";

export type Random = (low: number, high: number) => number;
/** A message as its true fields. */
export type Fields = ArrayLike<number>[];

export function seeded(seed: number): Random {
  const stream = fc.sample(fc.noBias(fc.infiniteStream(fc.noBias(fc.nat(2 ** 31 - 1)))), { seed, numRuns: 1 })[0];
  return (low, high) => low + Math.floor(((stream.next().value as number) / 2 ** 31) * (high - low + 1));
}

export const NAMES = ["madcat", "vulture", "thor", "loki", "blackhawk", "Pilot 7", "Frequent Flyer"];
export const text = (value: string) => [...Buffer.from(value, "latin1")];
export const floatBits = (value: number) => new Uint32Array(Float32Array.of(value).buffer)[0];
export const noise = (random: Random, size: number) => Array.from({ length: size }, () => random(0, 255));

/** Ten a second, all from one client unless `isFromClient` says otherwise. */
export function samplesOf(messages: Fields[], isFromClient = (_: number) => true): Sample[] {
  const latest: number[] = [];
  return messages.map((fields, id) => {
    const side = Number(isFromClient(id));
    latest[side] = id;
    const [receiver, sender] = side ? ["10.0.0.2:5000", "10.0.0.1:40000"] : ["10.0.0.1:40000", "10.0.0.2:5000"];
    return {
      bytes: concat(...fields),
      seconds: id / 10,
      sender,
      receiver,
      isFromClient: side === 1,
      id,
      answers: latest[1 - side],
    };
  });
}

export interface Habits {
  readonly isLittle: boolean;
  /** As a C compiler lays out a struct, with stale bytes in the padding. */
  readonly isAligned?: boolean;
  readonly tail?: "list" | "text" | "tagged" | "tlv" | "mask";
}

/** A protocol of a few types under one header. With a `tail`, its commonest type ends in that. */
export function invent(random: Random, { isLittle, isAligned, tail }: Habits, count = 160): Fields[] {
  const pick = <Item>(items: Item[]) => items[random(0, items.length - 1)];
  const int = (value: number, size: number) => integer(value, size, isLittle);
  const ranged = (size: number, low: number, high: number) => () => int(random(low, high), size);
  const walking = (start: number, reach: number, write: (value: number) => number[]) => {
    let value = start;
    return () => {
      value += random(-reach, reach);
      return write(value);
    };
  };
  const scalars = [
    () => ranged(1, 0, pick([3, 15, 100])),
    () => ranged(2, 0, pick([40, 700, 9000])),
    () => ranged(2, -500, 500),
    () => ranged(4, 0, pick([7, 5000, 1e6])),
    () => ranged(4, -900, 900),
    () => walking(random(300, 20000), 90, (value) => int(value, 2)),
    () => walking(random(-1e6, 1e6), 9000, (value) => int(floatBits(value / 997), 4)),
    () => {
      let now = random(0, 1e7);
      return () => {
        now += random(90, 130);
        return int(now, 4);
      };
    },
  ];
  const scalar = () => pick(scalars)();
  const struct = (most: number) => {
    const members = Array.from({ length: random(1, most) }, scalar);
    return () => members.map((member) => member());
  };
  const some = (most: number, item: () => Fields) => Array.from({ length: random(1, most) }, item);
  const [item, tagged, gated] = [struct(3), [1, 2, 3, 5].map(() => struct(3)), [0, 1, 2, 3].map(scalar)];
  const tails = {
    list() {
      const items = some(6, item);
      return [[items.length], ...items.flat()];
    },
    text: () => [text(`${pick(NAMES)}\0`), ...item(), text(`${pick(NAMES)}\0`)],
    tagged: () =>
      some(4, () => {
        const tag = random(0, 3);
        return [[tag + 1], ...tagged[tag]()];
      }).flat(),
    tlv: () =>
      some(4, () => {
        const tag = random(1, 3);
        const value = tag === 1 ? text(pick(NAMES)) : gated[tag]();
        return [[tag], [value.length], value];
      }).flat(),
    mask() {
      const mask = random(0, 15);
      return [[mask], ...gated.filter((_, bit) => (mask >> bit) & 1).map((member) => member())];
    },
  };
  const aligned = (fields: Fields) => {
    let at = 0;
    return fields.flatMap((field) => {
      const padding = -at & (field.length - 1);
      at += padding + field.length;
      return padding ? [new Array(padding).fill(0xcd), field] : [field];
    });
  };
  const [typeSize, counterSize, first] = [pick([1, 2]), pick([2, 4]), random(0, 3000)];
  const bodies = Array.from({ length: random(2, 4) }, () => struct(7));
  return Array.from({ length: count }, (_, n) => {
    const type = random(0, 1) ? 0 : random(0, bodies.length - 1);
    const fixed = [int(type + 1, typeSize), int(first + n, counterSize), ...bodies[type]()];
    return [...(isAligned ? aligned(fixed) : fixed), ...(tail && type === 0 ? tails[tail]() : [])];
  });
}
