import { Timestamp } from "../capture/frame.js";
import type { ByteWriter } from "./byte-writer.js";

/** tshark's letters: UTC and absolute (local) time, each also with the date; relative; epoch; delta. */
export const TIME_FORMATS = ["u", "ud", "a", "ad", "r", "e", "d"] as const;
export type TimeFormat = (typeof TIME_FORMATS)[number];

/** Writes a timeline's first column. Null is for a frame without a time. */
export type TimeColumn = (out: ByteWriter, time: Timestamp | null) => void;

const DECIMALS = 6;
const NO_TIME = "--:--:--.------";
const NO_DATE = "----------";
const EPOCH = new Timestamp(0, 0);

/** Moves a time by the local zone's offset. That is slow to ask for, and changes only on a full minute. */
function localClock(): (time: Timestamp) => Timestamp {
  let minute = Number.NaN;
  let offset = 0;
  return ({ seconds, nanos }) => {
    if (Math.floor(seconds / 60) !== minute) {
      minute = Math.floor(seconds / 60);
      offset = Math.round(-60 * new Date(seconds * 1000).getTimezoneOffset());
    }
    return new Timestamp(seconds + offset, nanos);
  };
}

function clockColumn(isLocal: boolean, hasDate: boolean): TimeColumn {
  const toLocal = isLocal ? localClock() : undefined;
  return (out, time) => {
    const shown = time && toLocal ? toLocal(time) : time;
    if (hasDate) out.text(`${shown ? shown.toString().slice(0, NO_DATE.length) : NO_DATE} `);
    if (shown) out.timeOfDay(shown, DECIMALS);
    else out.text(NO_TIME);
  };
}

/** Cut off after the microseconds, as the times of day are. */
function secondsText(time: Timestamp, since: Timestamp): string {
  const seconds = time.seconds - since.seconds;
  const nanos = time.nanos - since.nanos;
  if (seconds < 0 || (seconds === 0 && nanos < 0)) return `-${secondsText(since, time)}`;
  const micros = Math.floor((nanos < 0 ? nanos + 1e9 : nanos) / 1000);
  return `${nanos < 0 ? seconds - 1 : seconds}.${String(micros).padStart(DECIMALS, "0")}`;
}

/** `start` gives the time of the capture's first frame. Without one, times are relative to the first line. */
export function timeColumn(format: TimeFormat, start?: () => Timestamp | null | undefined): TimeColumn {
  if (format !== "r" && format !== "e" && format !== "d") return clockColumn(format[0] === "a", format[1] === "d");
  const width = format === "e" ? 17 : 12;
  let since = format === "e" ? EPOCH : undefined;
  return (out, time) => {
    if (time) since ??= (format === "r" && start?.()) || time;
    out.text((time && since ? secondsText(time, since) : "-").padStart(width));
    if (time && format === "d") since = time;
  };
}
