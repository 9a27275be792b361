// Takes groups of unknown messages through inference, protocol by protocol.
import { grouped } from "../../schema/grouped.js";
import type { Protocol } from "../../schema/model.js";
import { Glossary } from "./glossary.js";
import { type Home, habitsOf, homeOf } from "./home.js";
import type { KnownValues } from "./meanings/known-values.js";
import { sum } from "./statistics.js";
import { inferStructure, opaqueStructure, type Structure } from "./structure/structure.js";
import type { Group } from "./traffic/groups.js";
import type { Seen } from "./traffic/sampler.js";
import { type Variant, variantsOf } from "./variants.js";

/** The bytes of layout that are worked out in all. Past it, the rarest groups are left as plain bytes. */
const MAX_COLUMNS = 48 * 1024;

export interface Study {
  readonly group: Group;
  readonly home: Home;
  readonly structure: Structure;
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

/** The busiest protocol comes first. */
export function study(groups: readonly Group[], protocols: readonly Protocol[], known?: KnownValues): Discovered[] {
  let columns = 0;
  const taken = new Set(
    protocols.flatMap((protocol) => protocol.own.messages.map(({ name }) => `${protocol.name} ${name}`)),
  );
  const studies = groups
    .filter(({ sampler }) => sampler.samples.length > 0)
    .sort((a, b) => b.sampler.count - a.sampler.count)
    .map((group): Study => {
      const home = homeOf(group, protocols);
      const { samples } = group.sampler;
      const structure = (columns < MAX_COLUMNS ? inferStructure : opaqueStructure)(samples, habitsOf(home));
      columns += sum(new Set(samples.map(({ bytes }) => bytes.length)), (size) => 32 + Math.min(size, 512));
      const variants = variantsOf(structure.parts, samples).map((variant) => {
        let name = messageName(variant, home);
        while (taken.has(`${home.name} ${name}`)) name += "_2";
        taken.add(`${home.name} ${name}`);
        return { ...variant, name };
      });
      return { group, home, structure, variants };
    });
  return [...grouped(studies, ({ home }) => home.name).values()].map((own) => ({
    studies: own,
    glossary: new Glossary(own, known),
  }));
}
