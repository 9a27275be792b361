import { useRef, useState } from "preact/hooks";
import { decodeTextFile } from "../../src/input/text-file.js";
import { SchemaFileError } from "../../src/schema/errors.js";
import type { Capture } from "./capture.js";
import { droppedCapture } from "./dropped-capture.js";
import type { Project } from "./project.js";
import type { Session } from "./session.js";

const SCHEMA_FILE_NAME = /\.(ya?ml|json)$/i;

/** The user's schema file, as it is being edited. */
export interface Draft {
  readonly text: string;
  /** The last text that had no mistake. The capture is decoded with it. */
  readonly applied: string;
  readonly mistake?: SchemaFileError;
}

/** A capture, and what it decodes to. */
export interface Opened {
  readonly capture: Capture;
  readonly session: Session;
}

export interface Workspace extends Opened {
  readonly draft: Draft;
  readonly notice: { readonly text: string; readonly isFault?: boolean } | undefined;
  /** Takes captures, or a schema file to edit. */
  readonly openFiles: (files: readonly File[]) => void;
  readonly edit: (text: string) => void;
}

export function mistakeIn(project: Project, text: string): SchemaFileError | undefined {
  try {
    project.protocolsOf(text);
    return undefined;
  } catch (error) {
    if (error instanceof SchemaFileError) return error;
    throw error;
  }
}

/** Holds the capture and the schema. When either changes it decodes again, and only the latest request counts. */
export function useWorkspace(project: Project, first: Opened, firstDraft: Draft): Workspace {
  const [opened, setOpened] = useState(first);
  const [draft, setDraft] = useState(firstDraft);
  const [notice, setNotice] = useState<Workspace["notice"]>();
  const request = useRef<{ readonly capture: Capture; readonly controller: AbortController } | undefined>(undefined);

  async function decode(capture: Capture, schemaText: string): Promise<boolean> {
    const controller = new AbortController();
    const { signal } = controller;
    request.current?.controller.abort();
    request.current = { capture, controller };
    try {
      const session = await capture(schemaText, signal);
      signal.throwIfAborted();
      setOpened({ capture, session });
      return true;
    } catch (error) {
      if (!signal.aborted) setNotice({ text: (error as Error).message, isFault: true });
      return false;
    } finally {
      if (!signal.aborted) request.current = undefined;
    }
  }

  async function openFiles(files: readonly File[]): Promise<void> {
    if (files.length === 0) return;
    if (files.length === 1 && SCHEMA_FILE_NAME.test(files[0].name))
      return edit(decodeTextFile(new Uint8Array(await files[0].arrayBuffer())));
    setNotice({ text: `Reading ${files.map(({ name }) => name).join(", ")}…` });
    if (await decode(droppedCapture(files, project), draft.applied)) setNotice(undefined);
  }

  async function edit(text: string): Promise<void> {
    const mistake = mistakeIn(project, text);
    const applied = mistake ? draft.applied : text;
    setDraft({ text, applied, mistake });
    const isKept = project.remember(text, applied);
    if (applied !== draft.applied && !(await decode(request.current?.capture ?? opened.capture, applied))) return;
    const warning = "This browser does not keep your changes to the schema. Download it before you leave the page.";
    setNotice(isKept ? undefined : { text: warning, isFault: true });
  }

  return { ...opened, draft, notice, openFiles, edit };
}
