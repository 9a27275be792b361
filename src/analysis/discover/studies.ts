import type { Protocol } from "../../schema/model.js";
import type { Glossary } from "./glossary.js";
import { type Home, habitsOf, homeOf } from "./home.js";
import { sum } from "./statistics.js";
import { leavesOf } from "./structure/parts.js";
import { inferStructure, opaqueStructure, type Structure } from "./structure/structure.js";
import type { Group } from "./traffic/groups.js";
import type { Seen } from "./traffic/sampler.js";
import { type Variant, variantsOf } from "./variants.js";

/** The bytes of layout that are worked out in all. Past it, the rarest groups are left as plain bytes. */
const MAX_COLUMNS = 10 * 1024;
/** A group takes about as much work as this many bytes, however short its messages are. */
const COLUMNS_PER_GROUP = 32;

export interface Study {
  readonly group: Group;
  readonly home: Home;
  readonly structure: Structure;
  /** It came after the limit of work, and is left as plain bytes. */
  readonly isSkipped: boolean;
  /** With the names that they have in a draft. */
  readonly variants: readonly Variant[];
}

export interface Discovered {
  /** All have the same home. */
  readonly studies: readonly Study[];
  readonly glossary: Glossary;
}

/** A name that the engine has inferred for most of the messages is kept. */
function messageName({ name, samples }: Variant, { match }: Home): string {
  const names = (samples as readonly Seen[]).flatMap(({ knownAs }) => knownAs ?? []);
  if (names.length > samples.length / 2) return names[0];
  const ids = Object.values(match).map((id) => String(id).replace("-", "m").replace(/\W/g, "_").slice(0, 24));
  return ids.length || !name ? ["Message", ...ids, ...(name ? [name] : [])].join("_") : name;
}

/** Lets the caller collect garbage between pieces of work. */
export type Pause = () => Promise<void>;

/** The busiest group comes first. */
export async function study(groups: readonly Group[], protocols: readonly Protocol[], pause: Pause): Promise<Study[]> {
  const studies: Study[] = [];
  const taken = new Set(
    protocols.flatMap((protocol) => protocol.own.messages.map(({ name }) => `${protocol.name} ${name}`)),
  );
  let columns = 0;
  for (const group of groups
    .filter(({ sampler }) => sampler.size > 0)
    .sort((a, b) => b.sampler.count - a.sampler.count)) {
    await pause();
    const home = homeOf(group, protocols);
    const { samples } = group.sampler;
    const isSkipped = columns >= MAX_COLUMNS;
    const structure = (isSkipped ? opaqueStructure : inferStructure)(samples, habitsOf(home));
    columns +=
      sum(leavesOf(structure.parts), ({ extent }) => (typeof extent === "number" ? Math.min(extent, 2048) : 0)) +
      COLUMNS_PER_GROUP;
    const variants = variantsOf(structure.parts, samples).map((variant) => {
      let name = messageName(variant, home);
      while (taken.has(`${home.name} ${name}`)) name += "_2";
      taken.add(`${home.name} ${name}`);
      return { ...variant, name };
    });
    studies.push({ group, home, structure, isSkipped, variants });
  }
  return studies;
}
