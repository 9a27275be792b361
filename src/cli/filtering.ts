import { FieldCatalogue, type FilterContext, FilterError, type FilterField } from "../analysis/filter/fields.js";
import { compileFilter, type Filter } from "../analysis/filter/filter.js";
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

export interface Selection {
  readonly filter?: Filter;
  readonly columns?: ReadonlyMap<string, FilterField>;
  /** The filter names a file's field. */
  readonly asksForFiles?: boolean;
}

export function compileSelection(
  { filter, field }: { filter?: string; field?: readonly string[] },
  protocols: readonly Protocol[],
  context: FilterContext,
): Selection {
  if (filter === undefined && !field) return {};
  const catalogue = new FieldCatalogue(protocols, context);
  try {
    return {
      filter: filter === undefined ? undefined : compileFilter(filter, catalogue),
      asksForFiles: [...catalogue.used].some(({ isOfFile }) => isOfFile),
      columns: field && new Map(field.map((name) => [name, catalogue.get(name)])),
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
