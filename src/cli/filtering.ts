import { FilterError } from "../analysis/filter/errors.js";
import { FieldCatalogue } from "../analysis/filter/fields.js";
import { compileFilter, type Filter } from "../analysis/filter/filter.js";
import { patternEngineFor } from "../analysis/filter/patterns.js";
import type { FilterField } from "../analysis/filter/values.js";
import type { CaptureDecoder } from "../engine/capture-decoder.js";
import { FrameLog } from "../engine/frame-log.js";
import type { Protocol } from "../schema/model.js";
import { UsageError } from "./status.js";

export const filterOption = {
  filter: {
    alias: "Y",
    type: "string",
    requiresArg: true,
    describe: "Keep what this Wireshark display filter matches",
  },
} as const;

export interface CompiledSelection {
  readonly filter?: Filter;
  readonly columns?: ReadonlyMap<string, FilterField>;
  /** The filter names a file's field. */
  readonly asksForFiles?: boolean;
  /** The fields that the filter names. */
  readonly fieldNames?: readonly string[];
}

/** A capture's decoder, or a live wiretap. */
type Source = Pick<CaptureDecoder, "first"> & Partial<Pick<CaptureDecoder, "frameLog">>;

export interface FilterArguments {
  readonly filter?: string;
  readonly field?: readonly string[];
  readonly frames?: boolean;
  readonly timeFormat?: string;
  /** False for traffic from a socket, where a field such as `frame.len` is then refused. */
  readonly hasPackets?: boolean;
}

/** A selection serves one reading of a capture, and `attach` must be given its decoder before the first frame. */
export async function compileSelection(
  { filter, field, frames, timeFormat, hasPackets = true }: FilterArguments,
  protocols: readonly Protocol[],
): Promise<CompiledSelection & { attach(decoder: Source): void }> {
  if (filter === undefined && !field) return { attach: () => undefined };
  let capture: Source | undefined;
  const frameLog = new FrameLog();
  const catalogue = new FieldCatalogue(protocols, {
    start: () => capture?.first?.time,
    timeFormat,
    frameLog: hasPackets ? frameLog : undefined,
    hasFrameEvents: frames,
    patterns: await patternEngineFor(filter),
  });
  try {
    return {
      filter: filter === undefined ? undefined : compileFilter(filter, catalogue),
      asksForFiles: [...catalogue.used.values()].some(({ isOfFile }) => isOfFile),
      fieldNames: [...catalogue.used.keys()],
      columns: field && new Map(field.map((name) => [name, catalogue.get(name)])),
      attach(decoder: Source): void {
        capture = decoder;
        if (!frameLog.isUnused) decoder.frameLog = frameLog;
      },
    };
  } catch (error) {
    if (!(error instanceof FilterError)) throw error;
    throw new UsageError(
      error.position === undefined
        ? error.message
        : `in the filter, at character ${error.position + 1}: ${error.message}`,
    );
  }
}
