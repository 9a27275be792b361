import { keyedName } from "../../schema/js/runtime.js";
import { memoize } from "../../schema/memoize.js";
import { type Context, findPath, type MessageType, NO_CONTEXT, type Protocol } from "../../schema/model.js";
import { compileFieldReader, type ProbeReader } from "../../schema/reader.js";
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
  contextOf({ carrierPaths }: Protocol, sender: number, outer: Layer | undefined): Context {
    const context = this.contexts[sender];
    if (carrierPaths.length === 0) return context;
    return { sender, remembered: context.remembered, carried: carrierPaths.map((path) => carriedValue(outer, path)) };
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

const readersOf = memoize((_: MessageType) => new Map<string, ProbeReader<number> | null>());

function carriedValue(innermost: Layer | undefined, path: string): number {
  for (let layer = innermost; layer; layer = layer.outer) {
    const { type, bytes, start, end, context } = layer;
    const readers = readersOf(type);
    if (!readers.has(path)) {
      const chain = findPath(type.fields, path);
      const field = chain?.every(({ isList }) => !isList) ? chain.at(-1) : undefined;
      readers.set(path, field?.shape === "integer" ? compileFieldReader(type, field) : null);
    }
    const value = readers.get(path)?.(bytes, start, end, context);
    if (value !== undefined) return value < -(2 ** 31) || value >= 2 ** 32 ? value >>> 0 : value || 0;
  }
  return 0;
}
