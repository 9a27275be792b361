import type { JSX } from "preact";
import { printable } from "../../src/schema/text.js";
import type { Jump, Session } from "../model/session.js";
import { Table } from "../widgets/table.js";

const SIGNS = { error: "✕", warning: "▲", note: "i" };

export function Findings({ session, onJump }: { session: Session; onJump: Jump }): JSX.Element {
  const { findings, verdict, from, to } = session.facts;
  const [outcome, ...coverage] = printable(verdict.text).split(/(?<=\.) /);
  return (
    <section class="card findings" aria-label="Findings">
      <h2>
        Findings
        {session.narrowedBy && <span class="quiet">of the whole capture</span>}
        {session.isEdited && <span class="quiet">before your changes to the schema</span>}
      </h2>
      <p class="quiet">
        <span class={verdict.isAllClear ? "all-clear" : ""}>
          {verdict.isAllClear && "✓ "}
          {outcome}
        </span>{" "}
        {coverage.join(" ")}
      </p>
      {findings.map(({ code, severity, text, hint, frame, seconds, count, evidence }) => (
        <article key={`${code} ${text}`} class={`finding ${severity}`}>
          <header>
            <span class="badge">
              {SIGNS[severity]} {severity}
            </span>
            <code>{code}</code>
            {count > 1 && <span class="quiet">×{count}</span>}
            <span class="quiet when">
              {seconds.toFixed(3)} s{session.narrowedBy && (seconds < from || seconds > to) && ", outside this report"}
            </span>
            <button type="button" class="link" onClick={() => onJump({ frame, code })}>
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
