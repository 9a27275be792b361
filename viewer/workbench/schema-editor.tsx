import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Draft } from "../model/use-workspace.js";
import type { Editor } from "./editor.js";

export function SchemaEditor({ draft, onEdit }: { draft: Draft; onEdit: (text: string) => void }): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();
  const latestOnEdit = useRef(onEdit);
  latestOnEdit.current = onEdit;

  useLayoutEffect(() => {
    // The editor's library is started only now, so that it does not slow the opening of the page.
    const opening = import("./editor.js").then(({ openEditor }) =>
      openEditor(parent.current as HTMLElement, draft.text, (text) => latestOnEdit.current(text)),
    );
    void opening.then(setEditor);
    return () => void opening.then(({ close }) => close());
  }, []);
  useLayoutEffect(() => editor?.show(draft.text, draft.mistake), [editor, draft]);

  return <div class="editor" ref={parent} />;
}
