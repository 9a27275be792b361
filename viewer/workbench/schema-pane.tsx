import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../src/schema/text.js";
import { PluginError } from "../../wireshark-lua-gen/errors.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import type { Project } from "../model/project.js";
import type { Workspace } from "../model/use-workspace.js";
import { Action } from "../widgets/action.js";
import { download } from "../widgets/download.js";
import { SchemaEditor } from "./schema-editor.js";

export function SchemaPane({ project, workspace }: { project: Project; workspace: Workspace }): JSX.Element {
  const { draft, edit } = workspace;
  const { file } = project;
  const [refusal, setRefusal] = useState<{ readonly of: string; readonly reason: string }>();
  const problem = draft.mistake?.message ?? (refusal?.of === draft.text ? refusal.reason : undefined);

  const downloadPlugin = (): void => {
    try {
      download("podwire.lua", generatePlugin(project.protocolsOf(draft.text)));
    } catch (error) {
      if (!(error instanceof PluginError)) throw error;
      setRefusal({ of: draft.text, reason: error.message });
    }
  };

  return (
    <section class="card schema" aria-label="Schema file">
      <h2>
        {printable(file.name)}
        {draft.text !== file.text && (
          <>
            <span class="quiet">changed</span>
            <button type="button" class="link" title="Ctrl-Z in the text undoes this" onClick={() => edit(file.text)}>
              Revert
            </button>
          </>
        )}
      </h2>
      <SchemaEditor draft={draft} onEdit={edit} />
      {problem && (
        <p class="mistake" role="alert">
          ✕ {printable(problem)}
        </p>
      )}
      <div class="toolbar">
        <Action class="primary" onClick={() => download(file.name, draft.text)}>
          Download schema
        </Action>
        <Action obstacle={draft.mistake && "Mend the mistake first."} onClick={downloadPlugin}>
          Download Wireshark plugin
        </Action>
      </div>
      <p class="quiet">
        {draft.mistake ? (
          "The rows show the last version without a mistake."
        ) : (
          <code>podwire decode CAPTURE {printable(project.options)}</code>
        )}
      </p>
    </section>
  );
}
