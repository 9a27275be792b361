import type { Transfer } from "../engine/events.js";
import { headlineOf } from "./transfer-facts.js";

const MAX_PART_LENGTH = 40;
const PLAIN = /^[A-Za-z0-9]+([.-][A-Za-z0-9]+)*$/;

/** Makes text fit for a file name on any system. */
export function namePart(text: string): string {
  if (PLAIN.test(text) && text.length <= MAX_PART_LENGTH) return text;
  const withoutAccents = text.normalize("NFD").replace(/\p{M}/gu, "");
  return withoutAccents
    .replace(/[^A-Za-z0-9.-]+/g, "-")
    .replace(/\.{2,}/g, "-")
    .slice(0, MAX_PART_LENGTH)
    .replace(/^[.-]+|[.-]+$/g, "");
}

/**
 * A file name without its extension, such as `20270102-163105_200.0.0.113_cavern_freeforall_frame37`. `ordinal` tells
 * apart files that end in the same frame.
 */
export function transferStem(
  transfer: Transfer,
  ordinal = 1,
  headline: Record<string, string> = headlineOf(transfer),
): string {
  const { frame, time, flow } = transfer;
  const when =
    time
      ?.toString()
      .replace(/[-:]|\..*/g, "")
      .replace("T", "-") ?? "undated";
  const place = `frame${frame}${ordinal > 1 ? `.${ordinal}` : ""}`;
  return [when, flow.dst.host, ...Object.values(headline), place].map(namePart).filter(Boolean).join("_");
}
