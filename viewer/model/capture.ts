import { RE2JS } from "re2js";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { Timestamp } from "../../src/capture/frame.js";
import type { FrameDetail, FrameLog } from "../../src/engine/frame-log.js";
import { BROADCAST_NODE } from "../../src/net/address.js";
import type { Session } from "./session.js";

/** Decodes a capture with this text for the user's schema file. It gives up when a later request aborts `signal`. */
export type Capture = (schemaText: string, signal?: AbortSignal) => Promise<Session>;

/** What filters can ask of a frame by itself, and what only of a whole capture. */
export const OWN_DETAILS: readonly FrameDetail[] = ["headers", "link", "ends", "bytes", "payload"];
export const WHOLE_CAPTURE_DETAILS: readonly FrameDetail[] = ["deltas", "tcp streams", "udp streams"];

export function sessionOf(parts: Omit<Session, "start" | "catalogue" | "nameOf">, frameLog: FrameLog): Session {
  const { facts } = parts;
  const start = facts.start && new Timestamp(facts.start.seconds, facts.start.nanos);
  const roles = new Map(facts.roles);
  let catalogue: FieldCatalogue | undefined;
  return {
    ...parts,
    start,
    catalogue(): FieldCatalogue {
      catalogue ??= new FieldCatalogue(parts.protocols, { start: () => start, frameLog, patterns: RE2JS });
      return catalogue;
    },
    nameOf: (end) =>
      parts.roster.nameOf(end) ?? roles.get(end.text) ?? (end.host === BROADCAST_NODE ? "everyone" : end.text),
  };
}

export async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  for (let { value } = await reader.read(); value; { value } = await reader.read()) yield value;
}
