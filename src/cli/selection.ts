// -Y, --from and --to, which mean the same in every command.
import type { Selection } from "../analysis/selection.js";
import type { CaptureDecoder } from "../engine/capture-decoder.js";
import type { Protocol } from "../schema/model.js";
import { compileSelection, filterOption } from "./filtering.js";
import { UsageError } from "./status.js";

export const selectionOptions = {
  ...filterOption,
  from: {
    type: "string",
    requiresArg: true,
    describe: "Leave out what comes before this second of the capture, or this time of day",
  },
  to: { type: "string", requiresArg: true, describe: "Leave out what comes after it" },
} as const;

export interface SelectionArguments {
  readonly filter?: string;
  readonly from?: string;
  readonly to?: string;
  readonly timeFormat?: string;
}

export interface CommandSelection extends Selection {
  /** All three options as one filter. */
  readonly text: string | undefined;
  /** For `readCaptures`. Times count from the capture's first frame. */
  readonly onStart: (decoder: CaptureDecoder) => void;
}

const SECONDS = /^-?(\d+\.?\d*|\.\d+)$/;
const TIME_OF_DAY = /^[\d TZ:.+-]*\d:\d[\d TZ:.+-]*$/;

function limitText(option: string, comparison: string, value: string | undefined): string | undefined {
  if (value === undefined) return undefined;
  if (SECONDS.test(value))
    return `frame.time_relative ${comparison} ${Number(value)
      .toFixed(9)
      .replace(/\.?0+$/, "")}`;
  if (TIME_OF_DAY.test(value)) return `frame.time ${comparison} "${value}"`;
  throw new UsageError(`--${option} takes seconds from the start of the capture, or a time such as 16:31:05`);
}

function rangeText({ from, to }: SelectionArguments): string | undefined {
  if (Number(from) > Number(to)) throw new UsageError("--from must not be later than --to");
  return [limitText("from", ">=", from), limitText("to", "<=", to)].filter(Boolean).join(" && ") || undefined;
}

export async function selectionOf(argv: SelectionArguments, protocols: readonly Protocol[]): Promise<CommandSelection> {
  const range = rangeText(argv);
  const byFilter = await compileSelection({ filter: argv.filter, timeFormat: argv.timeFormat }, protocols);
  const byRange = await compileSelection({ filter: range, timeFormat: argv.timeFormat }, protocols);
  const [matches, isInRange] = [byFilter.filter, byRange.filter];
  return {
    filter: matches && isInRange ? (event) => isInRange(event) && matches(event) : (matches ?? isInRange),
    isInRange,
    text: matches && isInRange ? `(${argv.filter}) && ${range}` : (range ?? argv.filter),
    onStart(decoder): void {
      byFilter.attach(decoder);
      byRange.attach(decoder);
    },
  };
}
