import type { JSX } from "preact";
import type { PageFinding } from "../../src/analysis/report/page-data.js";
import { printable } from "../../src/schema/text.js";
import { Table } from "../widgets/table.js";

const SIGNS = { error: "✕", warning: "▲", note: "i" };

export function Findings({
  findings,
  onJump,
}: {
  findings: readonly PageFinding[];
  onJump: (frame: number) => void;
}): JSX.Element {
  return (
    <section class="card findings" aria-label="Findings">
      <h2>Findings</h2>
      {findings.every(({ severity }) => severity === "note") && <p class="all-clear">✓ No problems found</p>}
      {findings.map(({ code, severity, text, hint, frame, count, evidence }) => (
        <article key={`${code} ${text}`} class={`finding ${severity}`}>
          <header>
            <span class="badge">
              {SIGNS[severity]} {severity}
            </span>
            <code>{code}</code>
            {count > 1 && <span class="quiet">×{count}</span>}
            <button type="button" class="link" onClick={() => onJump(frame)}>
              frame {frame}
            </button>
          </header>
          <p>{printable(text)}</p>
          <p class="quiet">{hint}</p>
          {evidence && <Table rows={evidence} />}
        </article>
      ))}
    </section>
  );
}
