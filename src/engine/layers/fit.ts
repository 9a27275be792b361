// How well a datagram fits a protocol, which decides whether a conversation is taken for that protocol.
import { checkerOf, codecOf, DISTINCTIVE, weightOf } from "../../schema/codec.js";
import { bodyEnd, outcome } from "../../schema/js/runtime.js";
import { type Context, NO_CONTEXT, type Protocol } from "../../schema/model.js";
import type { Readable } from "../../schema/tree.js";
import type { Datagram } from "./datagram.js";
import { plans } from "./plan.js";

/**
 * SOUND: every message can be read, and has the right checksum. FLAWLESS: they also have typical headers, and their
 * fields fill the datagram exactly.
 */
export const [UNFIT, SOUND, FLAWLESS] = [0, 1, 2];

const FROM_SERVER: Context = { ...NO_CONTEXT, sender: 1 };

function messageFit(message: Readable, hasItsLength: boolean): number {
  const { type, bytes, start, end, context, missing } = message;
  const { protocol } = type;
  // Of an unknown message, only a length field or the payload inside can be wrong.
  if (type.isUnknown && (protocol.own.unknown?.malformed || !(type.payload || hasItsLength))) return UNFIT;
  const isRead = checkerOf(type)(bytes, start, end, context, missing) !== undefined;
  if (isRead ? outcome.badChecksum : missing === 0) return UNFIT;
  const isFilled = missing > 0 || outcome.end === bodyEnd(protocol, bytes, start, end, 0);
  const isTypical = protocol.typical.length === 0 || codecOf(protocol).isTypical(bytes, start, end, context);
  const fit = isFilled && (isTypical || (hasItsLength && weightOf(type) >= DISTINCTIVE)) ? FLAWLESS : SOUND;
  const { payload } = plans.get(type);
  if (!payload || !protocol.items || type.payload?.as !== "items" || !isRead) return fit;
  const from = start + payload.start(message);
  const to = Math.min(end, from + payload.size(message));
  return from < to
    ? Math.min(fit, runFit(protocol.items, bytes, from, to, missing, context))
    : type.isUnknown
      ? UNFIT
      : fit;
}

function runFit(
  protocol: Protocol,
  bytes: Uint8Array,
  from: number,
  end: number,
  missing: number,
  context: Context,
): number {
  const codec = codecOf(protocol);
  let fit = FLAWLESS;
  let start = from;
  do {
    if (!codec.isValid(bytes, start, end, context)) return start === from ? UNFIT : missing > 0 ? fit : SOUND;
    const size = codec.sizeAt(bytes, start, end, context);
    if (start + size > end + missing) return UNFIT;
    const stop = size > 0 ? Math.min(end, start + size) : end;
    const type = codec.identify(bytes, start, stop, context);
    const lacks = size > 0 ? start + size - stop : missing;
    const hasItsLength = size > 0 && protocol.framing.kind === "length";
    if (size === 0 && missing === 0 && protocol.framing.kind !== "whole") fit = SOUND;
    fit = Math.min(fit, messageFit({ type, bytes, start, end: stop, context, missing: lacks }, hasItsLength));
    start = stop;
  } while (start < end && fit !== UNFIT);
  return fit;
}

/** Which end has sent it is not known yet, so the better reading counts. */
export function fitOf(protocol: Protocol, { bytes, start, end, missing }: Datagram): number {
  const fit = runFit(protocol, bytes, start, end, missing, NO_CONTEXT);
  const dependsOnSender = fit < FLAWLESS && protocol.types.some(({ schema }) => schema.from);
  return dependsOnSender ? Math.max(fit, runFit(protocol, bytes, start, end, missing, FROM_SERVER)) : fit;
}
