import { TIME_FORMATS, type TimeFormat } from "../output/time-column.js";

const WORDS: Readonly<Record<string, TimeFormat>> = { utc: "u", local: "a", relative: "r", epoch: "e", delta: "d" };

export const timeOption = {
  "time-format": {
    alias: "t",
    choices: TIME_FORMATS,
    requiresArg: true,
    coerce: (word: string): TimeFormat => (Object.hasOwn(WORDS, word) ? WORDS[word] : (word as TimeFormat)),
    describe:
      "Times in timelines and filters: u UTC (the default), a local, ud and ad with the date, r relative, e epoch, d delta",
  },
} as const;
