import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yamlLanguage } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import type { SchemaFileError } from "../../src/schema/errors.js";

const TYPING_PAUSE_MS = 120;

export interface Editor {
  show(text: string, mistake: SchemaFileError | undefined): void;
  close(): void;
}

function diagnosticOf(mistake: SchemaFileError, doc: Text): Diagnostic {
  const line = doc.line(Math.min(doc.lines, mistake.line ?? 1));
  const indent = line.length - line.text.trimStart().length;
  return { from: line.from + indent, to: line.to, severity: "error", message: mistake.message };
}

/** Replaces only the part that differs, and scrolls to it. */
function replaceText(view: EditorView, text: string): void {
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

/** `onEdit` is told of the user's changes when the typing pauses. */
export function openEditor(parent: HTMLElement, firstText: string, onEdit: (text: string) => void): Editor {
  let timer: number | undefined;
  /** What the page knows the text to be. */
  let known: Text;
  const report = (): void => {
    if (view.state.doc.eq(known)) return;
    known = view.state.doc;
    onEdit(known.toString());
  };
  const view = new EditorView({
    doc: firstText,
    parent,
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
  known = view.state.doc;

  return {
    show(text, mistake): void {
      // The user may have typed on since the text was reported.
      if (!view.state.toText(text).eq(known)) {
        replaceText(view, text);
        known = view.state.doc;
      }
      view.dispatch(setDiagnostics(view.state, mistake ? [diagnosticOf(mistake, view.state.doc)] : []));
    },
    close(): void {
      clearTimeout(timer);
      view.destroy();
    },
  };
}
