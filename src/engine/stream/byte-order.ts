import { type Codec, codecOf, DISTINCTIVE } from "../../schema/codec.js";
import { swappedProtocol } from "../../schema/resolve.js";
import type { FindingText } from "../events.js";

/**
 * Checks whether bytes are the protocol in the wrong byte order. This must come before a search, because small
 * big-endian integers read as little-endian ones three bytes further on. With `isMessageDue`, the bytes are the first
 * on the protocol's own port; otherwise they must be exactly a run of known messages.
 */
export function wrongByteOrder(
  codec: Codec,
  bytes: Uint8Array,
  start: number,
  end: number,
  isMessageDue: boolean,
): FindingText | undefined {
  if (codec.protocol.framing.kind !== "length") return undefined;
  if (end - start < codec.headerSize || codec.isValid(bytes, start, end)) return undefined;
  const swapped = codecOf(swappedProtocol(codec.protocol));
  if (!swapped.isValid(bytes, start, end)) return undefined;
  const isKnownAt = (at: number): boolean =>
    swapped.isValid(bytes, at, end) && swapped.evidenceAt(bytes, at, end) >= DISTINCTIVE;
  let at = start;
  while (isKnownAt(at)) at += swapped.lengthAt(bytes, at, end);
  if (at !== end && !(isMessageDue && (at > start || swapped.isTypical(bytes, start, end)))) return undefined;

  const { name, schema } = codec.protocol;
  const what = at > start ? swapped.identify(bytes, start, end).name : "header";
  return {
    code: "wrong-byte-order",
    severity: "error",
    text: `not decoded: these bytes are a ${swapped.protocol.schema.endian}-endian ${what}, but ${name} is ${schema.endian}-endian`,
    hint: `Make the sender write every integer ${schema.endian}-endian.`,
  };
}
