import type { Message } from "../../src/engine/events.js";
import type { Fields, Value } from "../../src/schema/model.js";
import { bytesIn } from "./body.js";
import type { ByteSpan, Reading } from "./readings.js";

/** The fields are looked for in this many messages, spread over all. */
const SAMPLES = 200;
const MAX_ELEMENTS = 32;

/** A number that can be plotted. */
export interface Channel {
  readonly name: string;
  /** NaN where the message has none. */
  readonly valueIn: (message: Message) => number;
}

type Path = readonly (string | number)[];

function numberPaths(value: Value, path: Path): Path[] {
  if (typeof value === "number" || typeof value === "bigint") return [path];
  if (typeof value !== "object" || value instanceof Uint8Array) return [];
  const members = Array.isArray(value) ? [...value.slice(0, MAX_ELEMENTS).entries()] : Object.entries(value);
  return members.flatMap(([key, member]) => numberPaths(member, [...path, key]));
}

function fieldChannel(path: Path): Channel {
  return {
    name: path.map((key, n) => (typeof key === "number" ? `[${key}]` : n ? `.${key}` : key)).join(""),
    valueIn: ({ fields }) => Number(path.reduce<Value>((owner, key) => (owner as Fields | undefined)?.[key], fields)),
  };
}

/** Each number among the messages' fields, with the elements of a list apart: `players[2].x`. */
export function fieldChannels(messages: readonly Message[]): Channel[] {
  const stride = Math.ceil(messages.length / SAMPLES);
  const paths = messages.filter((_, n) => n % stride === 0).flatMap(({ fields }) => numberPaths(fields, []));
  return [...new Map(paths.map((path) => [path.join(" "), path])).values()].map(fieldChannel);
}

/** Bytes that no field has yet, read as a number. */
export function bytesChannel(span: ByteSpan, reading: Reading, label: string): Channel {
  return {
    name: `${label} at byte ${span.from}`,
    valueIn(message: Message): number {
      const bytes = bytesIn(message, span);
      return bytes ? Number(reading.read(bytes)) : Number.NaN;
    },
  };
}
