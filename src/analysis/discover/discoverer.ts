// Watches a capture for what no schema knows, and then works out its layouts. docs/discover.md describes the method.
import type { CaptureFacts, Taps } from "../../engine/capture-decoder.js";
import type { Protocol } from "../../schema/model.js";
import type { Filter } from "../filter/filter.js";
import { type Draft, draftOf } from "./draft/protocol.js";
import { type Layout, layoutsOf } from "./layouts.js";
import { study } from "./studies.js";
import { Groups } from "./traffic/groups.js";
import { Ports, type PortTraffic } from "./traffic/ports.js";

export interface Discovery {
  /** Protocol by protocol, the busiest first. */
  readonly layouts: readonly Layout[];
  readonly drafts: readonly Draft[];
  /** The protocols that have layouts but no draft. */
  readonly undrafted: readonly string[];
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

  finish({ undecoded }: CaptureFacts): Discovery {
    const { busiest, passedOver } = this.ports.choose(undecoded);
    const found = study([...this.groups.groups, ...busiest], this.protocols, this.groups.known).map((discovered) => {
      const layouts = layoutsOf(discovered);
      return { layouts, draft: draftOf(discovered, layouts) };
    });
    return {
      layouts: found.flatMap(({ layouts }) => layouts),
      drafts: found.flatMap(({ draft }) => draft ?? []),
      undrafted: found.flatMap(({ draft, layouts }) => (draft ? [] : layouts[0].protocol)),
      passedOver,
    };
  }
}
