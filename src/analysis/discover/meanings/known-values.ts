// Fields whose values are known from elsewhere in the capture: a host's address, or a setting in a file that was sent.
import type { Transfer } from "../../../engine/events.js";
import { Ini } from "../../ini.js";
import { share } from "../statistics.js";
import type { Claim } from "./claim.js";
import type { Column } from "./column.js";

const MAX_VALUES = 4096;
const MAX_FILE_READ = 256 * 1024;
/** Smaller numbers, and shorter text, equal a setting by chance. */
const MIN_NUMBER = 16;
const MIN_TEXT_LENGTH = 3;

export class KnownValues {
  private readonly hosts = new Set<string>();
  /** From a value to where it was seen, such as "the egg's vehicle". */
  private readonly settings = new Map<string, string>();

  addHost(host: string): void {
    if (this.hosts.size < MAX_VALUES) this.hosts.add(host);
  }

  addFile({ type, name, complete, data }: Transfer): void {
    const { content } = type.schema;
    if (!complete || content?.format !== "ini" || this.settings.size >= MAX_VALUES) return;
    const ini = new Ini(data.subarray(0, MAX_FILE_READ), content.encoding);
    for (const section of ini.sections()) {
      for (const { key, value } of ini.settings(section))
        if (!this.settings.has(value) && this.settings.size < MAX_VALUES)
          this.settings.set(value, `the ${name}'s ${key}`);
    }
  }

  claimFor(column: Column): Claim | undefined {
    const values = [...new Set(column.values)].filter(Boolean);
    if (values.length === 0) return undefined;
    return (column.type === "ipv4" ? this.hostClaim(column) : undefined) ?? this.settingClaim(values);
  }

  private hostClaim(column: Column): Claim | undefined {
    for (const end of ["sender", "receiver"] as const) {
      if (share(column.cells, (cell) => cell.sample[end]?.startsWith(`${column.valueOf(cell)}:`) ?? false) >= 0.95)
        return { meaning: "host", evidence: `is the ${end}'s address` };
    }
    const isHost = column.values.every((value) => this.hosts.has(value as string));
    return isHost ? { meaning: "host", evidence: "is always the address of a host in the capture" } : undefined;
  }

  private settingClaim(values: readonly (number | string)[]): Claim | undefined {
    const isTelling = (value: number | string): boolean =>
      typeof value === "number" ? Math.abs(value) >= MIN_NUMBER : value.length >= MIN_TEXT_LENGTH;
    const [place, ...others] = values.map((value) => this.settings.get(String(value)));
    if (!place || others.some((other) => other !== place) || !values.some(isTelling)) return undefined;
    const isTentative = values.length === 1 && typeof values[0] === "number";
    return { meaning: "setting", evidence: `equals ${place}`, isTentative };
  }
}
