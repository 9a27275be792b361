// Reads a field from a message and from the messages around it, as Wireshark does from all the layers of a frame.
import type { Layer, Message } from "../../engine/events.js";
import { valuesAt } from "../../schema/field-values.js";
import { memoize } from "../../schema/memoize.js";
import { type Field, type Fields, findPath, type MessageType, type Protocol } from "../../schema/model.js";
import { compileFieldReader, compileSelector } from "../../schema/reader.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { buildTree, fieldsOf } from "../../schema/tree.js";
import { listOf, type Operand, type Values } from "./values.js";

export type LayerReader = (layer: Layer | Message) => Values;

/** Builds this one field and no other. An integer at a fixed place is read straight from the bytes. */
export function fieldReader(type: MessageType, path: string): LayerReader | undefined {
  const chain = findPath(type.fields, path);
  if (!chain) return undefined;
  const field = chain.at(-1) as Field;
  const isSingle = chain.length === 1 && !field.isList;
  const valuesIn = (fields: Fields): Values => (isSingle ? fields[field.name] : valuesAt(fields, chain)) as Values;
  const select = compileSelector(type, [chain]);
  const decode: LayerReader = (layer) =>
    valuesIn(
      select(layer.bytes, layer.start, layer.end, layer.context, layer.missing) ?? fieldsOf(buildTree(layer).nodes),
    );
  if (!field.place || field.shape !== "integer") return decode;
  const peek = compileFieldReader(type, field);
  return (layer) => {
    if ("malformed" in layer && layer.malformed !== undefined) return decode(layer);
    const value = peek(layer.bytes, layer.start, layer.end, layer.context);
    return Number.isNaN(value) ? undefined : value;
  };
}

/** `readerOf` is asked once for each of the protocol's types. The values of outer layers come first. */
export function fromLayers(
  { name }: Protocol,
  readerOf: (type: MessageType) => LayerReader | undefined,
): Operand["read"] {
  const readers = new SlotCache(
    memoize((type: MessageType) => ({ read: type.protocol.name === name ? readerOf(type) : undefined })),
  );
  return (event) => {
    if (event.kind !== "message") return undefined;
    let values = readers.get(event.type).read?.(event);
    for (let layer = event.carrier; layer; layer = layer.outer) {
      const outer = readers.get(layer.type).read?.(layer);
      if (outer !== undefined) values = values === undefined ? outer : [...listOf(outer), ...listOf(values)];
    }
    return values;
  };
}
