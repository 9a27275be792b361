import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yamlLanguage } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { SchemaFileError } from "../../src/schema/errors.js";

const TYPING_PAUSE_MS = 120;

interface Props {
  readonly text: string;
  readonly mistake: SchemaFileError | undefined;
  readonly onEdit: (text: string) => void;
}

function diagnosticOf(mistake: SchemaFileError, doc: Text): Diagnostic {
  const line = doc.line(Math.min(doc.lines, mistake.line ?? 1));
  const indent = line.length - line.text.trimStart().length;
  return { from: line.from + indent, to: line.to, severity: "error", message: mistake.message };
}

/** Replaces only the part that differs, and scrolls to it. */
function show(view: EditorView, text: string): void {
  const [old, fresh] = [view.state.doc.toString(), view.state.toText(text).toString()];
  if (old === fresh) return;
  let [from, tail] = [0, 0];
  while (old[from] === fresh[from]) from++;
  while (tail < Math.min(old.length, fresh.length) - from && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const end = fresh.length - tail;
  view.dispatch({
    changes: { from, to: old.length - tail, insert: fresh.slice(from, end) },
    effects: EditorView.scrollIntoView(end, { x: "nearest" }),
  });
}

export function SchemaEditor({ text, mistake, onEdit }: Props): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  const latest = useRef({ text, onEdit });
  latest.current = { text, onEdit };

  useLayoutEffect(() => {
    let timer: number | undefined;
    const report = (): void => {
      const { doc } = editor.state;
      if (!doc.eq(editor.state.toText(latest.current.text))) latest.current.onEdit(doc.toString());
    };
    const editor = new EditorView({
      doc: text,
      parent: parent.current as HTMLElement,
      extensions: [
        lineNumbers(),
        EditorView.lineWrapping,
        history(),
        yamlLanguage,
        syntaxHighlighting(classHighlighter),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        EditorView.contentAttributes.of({ "aria-label": "Schema" }),
        // A dropped file is left to the page, which opens it.
        EditorView.domEventHandlers({ blur: report, drop: ({ dataTransfer }) => Boolean(dataTransfer?.files.length) }),
        EditorView.updateListener.of(({ docChanged }) => {
          if (!docChanged) return;
          clearTimeout(timer);
          timer = window.setTimeout(report, TYPING_PAUSE_MS);
        }),
      ],
    });
    view.current = editor;
    return () => {
      clearTimeout(timer);
      editor.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    const editor = view.current as EditorView;
    show(editor, text);
    editor.dispatch(setDiagnostics(editor.state, mistake ? [diagnosticOf(mistake, editor.state.doc)] : []));
  }, [text, mistake]);

  return <div class="editor" ref={parent} />;
}
