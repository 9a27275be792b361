// -Y, --from and --to, which mean the same in every command.
import { EARLIEST_EPOCH } from "../analysis/filter/times.js";
import type { Selection } from "../analysis/selection.js";
import type { Timestamp } from "../capture/frame.js";
import type { CaptureDecoder } from "../engine/capture-decoder.js";
import type { Protocol } from "../schema/model.js";
import { type CompiledSelection, compileSelection, type FilterArguments, filterOption } from "./filtering.js";
import { UsageError } from "./status.js";
import { timeOption } from "./time-option.js";

export const selectionOptions = {
  ...filterOption,
  ...timeOption,
  from: {
    type: "string",
    requiresArg: true,
    describe: "Leave out what comes before this second of the capture, or this time of day",
  },
  to: { type: "string", requiresArg: true, describe: "Leave out what comes after it" },
} as const;

export interface SelectionArguments extends FilterArguments {
  readonly from?: string;
  readonly to?: string;
}

export interface CommandSelection extends Selection, Omit<CompiledSelection, "filter"> {
  /** The time of the capture's first frame. */
  readonly start: () => Timestamp | null | undefined;
  /** All three options as one filter. */
  readonly text: string | undefined;
  /** For `readCaptures`. Times count from the capture's first frame. */
  readonly onStart: (decoder: CaptureDecoder) => void;
}

const FRAME_FIELD = /^(frame|eth|ip|ipv6|tcp|udp)(\.|$)/;
const SECONDS = /^-?\d+(\.\d+)?$/;
const TIME_OF_DAY = /^[\d TZ:.+-]*\d:\d[\d TZ:.+-]*$/;

function limitText(option: string, comparison: string, value: string | undefined): string | undefined {
  if (value === undefined) return undefined;
  if (SECONDS.test(value))
    return `frame.time_${Number(value) < EARLIEST_EPOCH ? "relative" : "epoch"} ${comparison} ${value}`;
  if (TIME_OF_DAY.test(value)) return `frame.time ${comparison} "${value}"`;
  throw new UsageError(`--${option} takes seconds from the start of the capture, or a time such as 16:31:05`);
}

function rangeText({ from, to }: SelectionArguments): string | undefined {
  if (Number(from) > Number(to)) throw new UsageError("--from must not be later than --to");
  return [limitText("from", ">=", from), limitText("to", "<=", to)].filter(Boolean).join(" && ") || undefined;
}

export async function selectionOf(argv: SelectionArguments, protocols: readonly Protocol[]): Promise<CommandSelection> {
  const range = rangeText(argv);
  const byFilter = await compileSelection(argv, protocols);
  const byRange = await compileSelection({ filter: range, timeFormat: argv.timeFormat }, protocols);
  const [matches, isInRange] = [byFilter.filter, byRange.filter];
  let capture: CaptureDecoder | undefined;
  return {
    ...byFilter,
    start: () => capture?.first?.time,
    filter: matches && isInRange ? (event) => isInRange(event) && matches(event) : (matches ?? isInRange),
    isInRange,
    isAboutFrames: !matches || (argv.frames && byFilter.fieldNames?.every((name) => FRAME_FIELD.test(name))),
    text: matches && isInRange ? `(${argv.filter}) && ${range}` : (range ?? argv.filter),
    onStart(decoder): void {
      capture = decoder;
      byFilter.attach(decoder);
      byRange.attach(decoder);
    },
  };
}
