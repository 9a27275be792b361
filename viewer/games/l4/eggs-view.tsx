import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { transferStem } from "../../../src/analysis/file-names.js";
import { LINE_END } from "../../../src/analysis/ini.js";
import { secondsBetween } from "../../../src/analysis/observer.js";
import { headlineOf, missingText } from "../../../src/analysis/transfer-facts.js";
import { eggText, pilotRows, readMission } from "../../../src/dissectors/l4/egg/mission.js";
import { counted, type Transfer } from "../../../src/engine/events.js";
import { printable } from "../../../src/schema/text.js";
import type { Session } from "../../model/session.js";
import { Table } from "../../widgets/table.js";

const MAX_LISTED = 1000;
const MAX_CHUNKS_DRAWN = 200;
const MAX_TEXT_SHOWN = 1 << 20;

export function download(transfer: Transfer): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([transfer.data.slice()], { type: "application/octet-stream" }));
  link.download = `${transferStem(transfer)}.${transfer.complete ? transfer.name : "partial"}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function ChunkBar({ egg: { size, missing, type } }: { egg: Transfer }): JSX.Element {
  const chunk = type.schema.offsetUnit ?? size;
  const step = chunk * Math.ceil(size / chunk / MAX_CHUNKS_DRAWN);
  const cells = Array.from({ length: Math.ceil(size / step) }, (_, index) => {
    const [from, to] = [index * step, Math.min(size, (index + 1) * step)];
    const lacking = missing.reduce(
      (sum, [start, end]) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)),
      0,
    );
    const title = `bytes ${from}-${to - 1}: ${lacking ? `${lacking} missing` : "arrived"}`;
    return (
      <span key={from} class={lacking ? "lacking" : "arrived"} style={{ flexGrow: to - from }} title={title}>
        {size / step <= 48 && (lacking ? "✕" : from / chunk)}
      </span>
    );
  });
  return <div class="chunks">{cells}</div>;
}

/** The egg's lines, with each hole named in its place. */
function textOf({ data, missing }: Transfer): string {
  const lines = (from: number, to?: number): string =>
    eggText(data.subarray(0, MAX_TEXT_SHOWN).subarray(from, to)).split(LINE_END).map(printable).join("\n");
  const parts = missing.map(
    ([start, end], index) =>
      `${lines(missing[index - 1]?.[1] ?? 0, start)}\n[ ${counted(end - start, "byte")} missing ]\n`,
  );
  return (
    parts.join("") +
    lines(missing.at(-1)?.[1] ?? 0) +
    (data.length > MAX_TEXT_SHOWN ? "\n[ the rest is in the download ]" : "")
  );
}

function EggCard({
  session,
  egg,
  onJump,
}: {
  session: Session;
  egg: Transfer;
  onJump: (frame: number) => void;
}): JSX.Element {
  // Past a hole, nothing says which section a line is in.
  const { settings, pilots } = useMemo(() => readMission(egg.data.subarray(0, egg.missing[0]?.[0])), [egg]);
  const { map = "Unknown map", scenario } = headlineOf(egg);
  return (
    <div class="egg">
      <section class="card">
        <h2 class="title">
          {printable(map)} <span class="quiet">{scenario && printable(scenario)}</span>
          <button type="button" class="primary" onClick={() => download(egg)}>
            {egg.complete ? "Download egg" : "Download .partial"}
          </button>
        </h2>
        <p class={egg.complete ? "quiet" : "mistake"}>
          {egg.complete
            ? `✓ All ${counted(egg.size, "byte")} arrived, in ${(1000 * secondsBetween(egg.first, egg)).toFixed(0)} ms`
            : `✕ Incomplete, ${missingText(egg)}`}{" "}
          <button type="button" class="link" onClick={() => onJump(egg.frame)}>
            frame {egg.frame}
          </button>
        </p>
        <ChunkBar egg={egg} />
        <dl>
          {settings.slice(0, 40).map((setting) => (
            <div key={setting}>
              <dt>{printable(setting[0])}</dt>
              <dd>{printable(setting[1])}</dd>
            </div>
          ))}
        </dl>
      </section>
      {pilots.length > 0 && (
        <section class="card pilots">
          <h2>Pilots</h2>
          <Table rows={pilotRows(pilots.slice(0, 200), session.roster)} />
        </section>
      )}
      <section class="card egg-text">
        <h2>Text</h2>
        <pre>{textOf(egg)}</pre>
      </section>
    </div>
  );
}

export function EggsView({
  session,
  eggs,
  onJump,
}: {
  session: Session;
  eggs: readonly Transfer[];
  onJump: (frame: number) => void;
}): JSX.Element {
  const [chosen, choose] = useState(eggs[0]);
  return (
    <div class="eggs">
      <nav class="card egg-list" aria-label="Deliveries">
        <h2>Deliveries</h2>
        {eggs.slice(0, MAX_LISTED).map((egg) => (
          <button type="button" key={egg} aria-pressed={egg === chosen} onClick={() => choose(egg)}>
            <b>
              <span class={egg.complete ? "file" : "fault"}>{egg.complete ? "◆" : "✕"}</span>{" "}
              {session.nameOf(egg.flow.dst)}
            </b>
            <span class="quiet">
              {printable(headlineOf(egg).map ?? "unknown map")},{" "}
              {egg.complete ? counted(egg.size, "byte") : "incomplete"}
            </span>
          </button>
        ))}
        {eggs.length > MAX_LISTED && (
          <p class="quiet">and {eggs.length - MAX_LISTED} more; podwire extract saves them all</p>
        )}
      </nav>
      <EggCard session={session} egg={chosen} onJump={onJump} />
    </div>
  );
}
