import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { headlineOf } from "../../../src/analysis/transfer-facts.js";
import { l4 } from "../../../src/dissectors/l4/schema.js";
import { counted, type Transfer } from "../../../src/engine/events.js";
import { printable } from "../../../src/schema/text.js";
import { type Session, type ShownEvent, secondsOf } from "../../model/session.js";
import { VirtualList } from "../../widgets/virtual-list.js";
import type { GameView, GameViewProps } from "../view.js";
import { EggCard } from "./egg-card.js";
import "./eggs.css";

const ROW_HEIGHT = 46;

const isEgg = (event: ShownEvent): event is Transfer => event.kind === "transfer" && event.protocol === l4.name;

function deliveryOf(session: Session, egg: Transfer): { pod: string; when: string; what: string; words: string } {
  const { map = "unknown map", scenario } = headlineOf(egg);
  const [pod, when] = [session.nameOf(egg.flow.dst), `${secondsOf(session, egg.first).toFixed(1)} s`];
  const what = printable([map, egg.complete ? counted(egg.size, "byte") : "incomplete"].join(", "));
  return { pod, when, what, words: [pod, egg.dst, when, what, scenario].join(" ").toLowerCase() };
}

function EggsView({ session, onJump }: GameViewProps): JSX.Element {
  const all = useMemo(
    () => session.events.filter(isEgg).map((egg, index) => ({ egg, index, ...deliveryOf(session, egg) })),
    [session],
  );
  const [search, setSearch] = useState("");
  const [chosen, choose] = useState(0);
  const wanted = search.toLowerCase().split(/\s+/);
  const found = all.filter(({ words }) => wanted.every((word) => words.includes(word)));
  const shown = found.find(({ index }) => index === chosen) ?? found.at(0);

  const row = (index: number): JSX.Element => {
    const { egg, pod, when, what } = found[index];
    return (
      <>
        <b title={egg.dst}>
          <span class={egg.complete ? "file" : "fault"}>{egg.complete ? "◆" : "✕"}</span> {pod}
        </b>
        <span class="quiet">{when}</span>
        <span class="quiet">{what}</span>
      </>
    );
  };
  return (
    <div class="eggs">
      <section class="card egg-list">
        <h2>
          Deliveries <span class="quiet">{search ? `${found.length} of ${all.length}` : all.length}</span>
        </h2>
        <input
          type="search"
          aria-label="Search the eggs"
          placeholder="Pod, map or scenario"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <VirtualList
          label="Deliveries"
          class="deliveries"
          count={found.length}
          rowHeight={ROW_HEIGHT}
          cursor={shown ? found.indexOf(shown) : -1}
          onCursor={(index) => choose(found[index].index)}
          row={row}
        />
      </section>
      {shown && <EggCard session={session} egg={shown.egg} onJump={onJump} />}
    </div>
  );
}

export const eggsView: GameView = { title: "Eggs", hasContent: ({ events }) => events.some(isEgg), View: EggsView };
