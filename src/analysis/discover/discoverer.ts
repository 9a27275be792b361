// Watches a capture for what no schema knows, and then works out its layouts. docs/discover.md describes the method.
import type { CaptureFacts, Taps } from "../../engine/capture-decoder.js";
import { grouped } from "../../schema/grouped.js";
import type { Protocol } from "../../schema/model.js";
import type { Filter } from "../filter/filter.js";
import { type Draft, draftOf } from "./draft/protocol.js";
import { Glossary } from "./glossary.js";
import { type Layout, layoutsOf } from "./layouts.js";
import { type Pause, study } from "./studies.js";
import { Groups } from "./traffic/groups.js";
import { Ports, type PortTraffic } from "./traffic/ports.js";

export interface Discovery {
  /** Protocol by protocol, the busiest first. */
  readonly layouts: readonly Layout[];
  readonly drafts: readonly Draft[];
  /** The protocols that have layouts but no draft. */
  readonly undrafted: readonly string[];
  /** The groups that came after the limit of work. */
  readonly skipped: number;
  readonly passedOver: readonly PortTraffic[];
}

export class Discoverer {
  /** Takes the decoder's events. */
  readonly groups = new Groups();
  readonly taps: Taps;
  private readonly ports: Ports;

  /** `filter` chooses among the packets that no protocol takes. */
  constructor(
    private readonly protocols: readonly Protocol[],
    filter?: Filter,
  ) {
    this.ports = new Ports(filter);
    this.taps = { undecoded: this.ports.add };
  }

  async finish({ undecoded }: CaptureFacts, pause: Pause = async () => undefined): Promise<Discovery> {
    await pause();
    const { busiest, passedOver } = this.ports.choose(undecoded);
    const all = await study([...this.groups.groups, ...busiest], this.protocols, pause);
    const found: { layouts: Layout[]; draft: Draft | undefined }[] = [];
    for (const studies of grouped(all, ({ home }) => home.name).values()) {
      await pause();
      const discovered = { studies, glossary: new Glossary(studies, this.groups.known) };
      await pause();
      const layouts = layoutsOf(discovered);
      found.push({ layouts, draft: draftOf(discovered, layouts) });
    }
    return {
      layouts: found.flatMap(({ layouts }) => layouts),
      drafts: found.flatMap(({ draft }) => draft ?? []),
      undrafted: found.flatMap(({ draft, layouts }) => (draft ? [] : layouts[0].protocol)),
      skipped: all.filter(({ isSkipped }) => isSkipped).length,
      passedOver,
    };
  }
}
