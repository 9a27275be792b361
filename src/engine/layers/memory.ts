import { keyedName } from "../../schema/js/runtime.js";
import { memoize } from "../../schema/memoize.js";
import { type Context, findPath, type MessageType, NO_CONTEXT, type Protocol } from "../../schema/model.js";
import { compileFieldReader, type ProbeReader } from "../../schema/reader.js";
import { SlotCache } from "../../schema/slot-cache.js";
import type { Readable } from "../../schema/tree.js";
import type { Layer } from "../events.js";
import { plans } from "./plan.js";

/** Past this many values in one conversation, the oldest is forgotten. */
const MAX_REMEMBERED = 1024;
const BLANK: readonly Context[] = [NO_CONTEXT, { ...NO_CONTEXT, sender: 1 }];

/** The values that a conversation's messages have left for later ones. */
export class Memory {
  private contexts = BLANK;

  /** What a message of this protocol is read with. `sender` is 0 for the client. */
  contextOf(protocol: Protocol, sender: number, outer: Layer | undefined): Context {
    const { carrierPaths } = protocol;
    const context = this.contexts[sender];
    if (carrierPaths.length === 0) return context;
    return {
      sender,
      remembered: context.remembered,
      carried: carrierPaths.map((_, index) => carriedValue(protocol, index, outer)),
    };
  }

  learnFrom(message: Readable): void {
    for (const { name, key, value } of plans.get(message.type).remembers) {
      const [index, number] = [key?.(message), value(message)];
      if (!Number.isNaN(number) && !Number.isNaN(index))
        this.set(index === undefined ? name : keyedName(name, index), number);
    }
  }

  forget(): void {
    this.contexts = BLANK;
  }

  /** Earlier messages keep their contexts, so a change makes new ones. */
  private set(name: string, value: number): void {
    if ((this.contexts[0].remembered.get(name) ?? 0) === value) return;
    const remembered = new Map(this.contexts[0].remembered).set(name, value);
    if (remembered.size > MAX_REMEMBERED) remembered.delete(remembered.keys().next().value as string);
    this.contexts = BLANK.map((context) => ({ ...context, remembered }));
  }
}

/** By a protocol's paths, then by the carrier's type: a reader for each path that the type has. */
const readersOf = new SlotCache(
  memoize(
    ({ carrierPaths }: Protocol) =>
      new SlotCache(memoize((type: MessageType) => carrierPaths.map((path) => readerOf(type, path)))),
  ),
);

function readerOf(type: MessageType, path: string): ProbeReader<number> | undefined {
  const chain = findPath(type.fields, path);
  const field = chain?.every(({ isList }) => !isList) ? chain.at(-1) : undefined;
  return field?.shape === "integer" ? compileFieldReader(type, field) : undefined;
}

function carriedValue(protocol: Protocol, index: number, innermost: Layer | undefined): number {
  const readers = readersOf.get(protocol);
  for (let layer = innermost; layer; layer = layer.outer) {
    const { type, bytes, start, end, context } = layer;
    const value = readers.get(type)[index]?.(bytes, start, end, context);
    if (value !== undefined) return value < -(2 ** 31) || value >= 2 ** 32 ? value >>> 0 : value || 0;
  }
  return 0;
}
