// A script from the lines of `decode --format json`, which a user may have edited.
import { LiveEncoder } from "../../engine/live-message.js";
import type { Protocol } from "../../schema/model.js";
import type { Transport } from "../sockets.js";
import { bytesOfHex, isRecord, messageNamed, named, parseFields, type Typed } from "../typed-values.js";
import { Drafts, joinDatagrams, type Script, ScriptError, type Sighting, sideOf } from "./script.js";

const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?Z?$/;

interface Content {
  readonly protocol: Protocol;
  /** Kept as text, which takes the least memory, until the conversation is chosen. */
  readonly line: string;
}

function atLine<Result>(number: number, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof RangeError ? new ScriptError(`line ${number}: ${error.message}`) : error;
  }
}

function objectOf(line: string): Typed {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch (error) {
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    throw new RangeError(`it is not valid JSON${position ? `, at character ${Number(position) + 1}` : ""}`);
  }
  if (!isRecord(value) || Array.isArray(value)) throw new RangeError("write one JSON object on each line");
  return value;
}

function textAt(object: Typed, key: string): string {
  const value = object[key];
  if (typeof value !== "string") throw new RangeError(`it needs "${key}", as text`);
  return value;
}

/** A time as `decode` writes it, or a number of seconds. */
function secondsOf(time: unknown): number {
  const [, day, clock, fraction = "0"] = (typeof time === "string" && TIME.exec(time)) || [];
  const seconds = typeof time === "number" ? time : Date.parse(`${day}T${clock}Z`) / 1000 + Number(fraction);
  if (Number.isFinite(seconds)) return seconds;
  throw new RangeError('"time" takes a time such as "2027-01-02T16:30:37.5Z", or a number of seconds');
}

function protocolOf(object: Typed, protocols: readonly Protocol[]): Protocol {
  const name = textAt(object, "protocol");
  const protocol = named(protocols, name);
  if (!protocol) throw new RangeError(`there is no protocol ${name}; give the schema that it was decoded with`);
  return protocol;
}

/** JSON lines hold only the innermost message, so whatever had headers around it cannot be made again. */
function refuseCarried({ name, schema, items }: Protocol): void {
  if (items || !(schema.on.tcp || schema.on.udp))
    throw new RangeError(`${name} travels under headers that JSON lines leave out; replay the capture itself`);
}

function noteGap(drafts: Drafts<Content>, { src, dst }: Typed, number: number): void {
  const draft = drafts.of({ src: String(src), dst: String(dst) });
  if (draft) draft.fault ??= `line ${number}: the recording has a gap here; remove this line to play it even so`;
}

function readDrafts(text: string, protocols: readonly Protocol[], conversation: string | undefined): Drafts<Content> {
  const drafts = new Drafts<Content>(conversation);
  let [at, number] = [Number.NaN, 0];
  for (const [whole] of text.matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)) {
    const line = whole.trim();
    number++;
    if (line === "" || /^(#|\/\/)/.test(line)) continue;
    atLine(number, () => {
      const object = objectOf(line);
      const { kind = "message", time } = object;
      if (kind === "finding" && object.lostBytes && object.severity !== "note") noteGap(drafts, object, number);
      if ((kind !== "message" && kind !== "connection") || object.repeat === "copy") return;
      if (time !== undefined && time !== null) at = secondsOf(time);
      const sighting: Sighting = { src: textAt(object, "src"), dst: textAt(object, "dst"), at, place: number };
      const protocol = protocolOf(object, protocols);
      if (kind === "message") drafts.add(sighting, { protocol, line }, line.length / 2);
      else if (protocol.schema.on.tcp) drafts.state(object.state, sighting);
    });
  }
  return drafts;
}

/** `udp` chooses UDP for a protocol that is also on TCP, since JSON lines do not say which it was on. */
export function scriptOfJson(text: string, protocols: readonly Protocol[], conversation?: string, udp = false): Script {
  const drafts = readDrafts(text, protocols, conversation);
  const draft = drafts.largest();
  const [first] = draft.items;
  // A game on a carrier is named in the refusal, rather than the carrier's handshake.
  for (const { place, content } of draft.items) atLine(place, () => refuseCarried(content.protocol));
  const { protocol } = first.content;
  const transport: Transport = protocol.schema.on.tcp && !udp ? "tcp" : "udp";
  const outline = draft.outline(protocol, transport);
  const encoder = new LiveEncoder();
  const frames: unknown[] = [];
  const packets = draft.items.map((item) =>
    atLine(item.place, () => {
      const object = objectOf(item.content.line);
      const { fields = {}, unclaimed = "", malformed, frame } = object;
      if (item.content.protocol !== protocol) throw new RangeError(`its conversation is ${protocol.name}`);
      if (malformed)
        throw new RangeError('this message was not whole; remove the line, or mend it and remove "malformed"');
      if (!isRecord(fields)) throw new RangeError('"fields" takes an object');
      const type = messageNamed(protocol, textAt(object, "message"));
      const side = sideOf(item, outline.ends);
      const bytes = encoder.encodeEdited(
        side,
        type,
        parseFields(type.fields, fields),
        bytesOfHex(unclaimed, '"unclaimed"'),
      );
      frames.push(frame);
      return { side, at: item.at, place: item.place, bytes: Buffer.from(bytes) };
    }),
  );
  const mayShare = transport === "udp" && protocol.framing.kind !== "whole";
  return {
    ...outline,
    protocols,
    placeName: "line",
    packets: mayShare ? joinDatagrams(packets, frames) : packets,
    choices: drafts.count,
  };
}
