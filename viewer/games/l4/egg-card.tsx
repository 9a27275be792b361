import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { secondsBetween } from "../../../src/analysis/moments.js";
import { headlineOf, missingText, wholeLinesOf } from "../../../src/analysis/transfer-facts.js";
import { eggText, pilotRows, readMission } from "../../../src/dissectors/l4/egg/mission.js";
import { counted, type Transfer } from "../../../src/engine/events.js";
import { printable } from "../../../src/schema/text.js";
import { secondsOf } from "../../model/session.js";
import { Action } from "../../widgets/action.js";
import { downloadTransfer } from "../../widgets/download.js";
import { Table } from "../../widgets/table.js";
import type { GameViewProps } from "../view.js";

const MAX_CHUNKS_DRAWN = 200;
const MAX_CHUNKS_LABELLED = 16;
const MAX_TEXT_SHOWN = 1 << 20;
const LINE_END = /\r\n?|\n|\0/;

function ChunkBar({ egg: { size, missing, type } }: { egg: Transfer }): JSX.Element {
  const chunk = type.schema.offsetUnit ?? size;
  const step = chunk * Math.ceil(size / chunk / MAX_CHUNKS_DRAWN);
  const cells = Array.from({ length: Math.ceil(size / step) }, (_, index) => {
    const [from, to] = [index * step, Math.min(size, (index + 1) * step)];
    const lacking = missing.reduce(
      (sum, [start, end]) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)),
      0,
    );
    const title = `bytes ${from}-${to - 1}: ${lacking ? `${lacking} missing or in doubt` : "arrived"}`;
    return (
      <span key={from} class={lacking ? "lacking" : "arrived"} style={{ flexGrow: to - from }} title={title}>
        {lacking ? "✕" : size / step <= MAX_CHUNKS_LABELLED && from}
      </span>
    );
  });
  return <div class="chunks">{cells}</div>;
}

/** The egg's lines, with each hole named in its place. A line that a hole cuts would mislead, so it is left out. */
function textOf({ data, missing }: Transfer): string {
  const shown = data.subarray(0, MAX_TEXT_SHOWN);
  const linesBetween = (from: number, to: number): string[] => {
    const lines = eggText(shown.subarray(from, to)).split(LINE_END);
    return lines.slice(from > 0 ? 1 : 0, Math.min(to, shown.length) < data.length ? -1 : undefined).map(printable);
  };
  const holes = missing.filter(([start]) => start < shown.length);
  return [
    ...holes.flatMap(([start, end], index) => [
      ...linesBetween(holes[index - 1]?.[1] ?? 0, start),
      `[ bytes ${start}-${end - 1} are not known; a line that they cut is left out ]`,
    ]),
    ...linesBetween(holes.at(-1)?.[1] ?? 0, data.length),
    ...(shown.length < data.length ? ["[ the rest is in the download ]"] : []),
  ].join("\n");
}

export function EggCard({ session, egg, onJump }: GameViewProps & { egg: Transfer }): JSX.Element {
  const [{ settings, pilots }, text] = useMemo(() => [readMission(wholeLinesOf(egg)), textOf(egg)] as const, [egg]);
  const { map = "Unknown map", scenario } = headlineOf(egg);
  return (
    <div class="egg">
      <section class="card">
        <h2 class="title">
          {printable(map)} <span class="quiet">{scenario && printable(scenario)}</span>
          <Action class="primary" onClick={() => downloadTransfer(egg)}>
            {egg.complete ? "Download egg" : "Download .partial"}
          </Action>
        </h2>
        <p class="quiet recipient">
          To {session.roster.describe(egg.flow.dst)} at {secondsOf(session, egg.first).toFixed(3)} s, ending in{" "}
          <button type="button" class="link" onClick={() => onJump(egg)}>
            frame {egg.frame}
          </button>
        </p>
        <p class={egg.complete ? "quiet" : "mistake"}>
          {egg.complete
            ? `✓ All ${counted(egg.size, "byte")} arrived, in ${(1000 * secondsBetween(egg.first, egg)).toFixed(0)} ms`
            : `✕ Incomplete, ${missingText(egg)}`}
        </p>
        {egg.differences.length > 0 && (
          <p class="caution">Unlike the chunks on record: {egg.differences.join("; ")}.</p>
        )}
        <ChunkBar egg={egg} />
        <dl>
          {settings.map((setting) => (
            <div key={setting}>
              <dt>{printable(setting[0])}</dt>
              <dd>{printable(setting[1])}</dd>
            </div>
          ))}
        </dl>
      </section>
      {pilots.length > 0 && (
        <section class="card pilots">
          <h2>Pilots {!egg.complete && <span class="quiet">as far as the first hole</span>}</h2>
          <Table rows={pilotRows(pilots, session.roster)} />
        </section>
      )}
      <section class="card egg-text">
        <h2>Text</h2>
        <pre>{text}</pre>
      </section>
    </div>
  );
}
