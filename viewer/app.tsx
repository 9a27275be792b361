import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, type Message } from "../src/engine/events.js";
import { printable } from "../src/schema/text.js";
import { GAME_VIEWS } from "./games/views.js";
import type { Project } from "./model/project.js";
import type { Session, Target } from "./model/session.js";
import { type Draft, type Opened, useWorkspace, type Workspace } from "./model/use-workspace.js";
import { SessionView } from "./session/session-view.js";
import { TabList } from "./widgets/tab-list.js";
import { Workbench } from "./workbench/workbench.js";

const [SESSION, WORKBENCH] = ["Session", "Workbench"];

function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** The tab is in the address, so that the browser's Back button and a reload return to it. */
function useTab(tabs: readonly string[]): [string, (tab: string) => void] {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    window.onhashchange = () => setHash(location.hash);
  }, []);
  const choose = (tab: string): void => {
    location.hash = tab.toLowerCase();
    setHash(location.hash);
  };
  return [tabs.find((tab) => `#${tab.toLowerCase()}` === hash) ?? SESSION, choose];
}

/** A tab is drawn when it is first shown. While hidden it keeps its place, and does no work. */
function Panel({ isShown, children }: { isShown: boolean; children: ComponentChildren }): JSX.Element {
  const content = useRef<ComponentChildren>(null);
  if (isShown) content.current = children;
  return (
    <div role="tabpanel" hidden={!isShown}>
      {content.current}
    </div>
  );
}

function factsText({ start, facts, narrowedBy }: Session): string {
  const when = start && `${start.toString().slice(0, 19).replace("T", " ")} UTC`;
  return [when, counted(facts.frames, "frame"), narrowedBy && `only ${narrowedBy}`].filter(Boolean).join(" · ");
}

function Page({ project, workspace }: { project: Project; workspace: Workspace }): JSX.Element {
  const { session, notice, draft } = workspace;
  const games = useMemo(() => GAME_VIEWS.filter(({ hasContent }) => hasContent(session)), [session]);
  const tabs = [SESSION, ...games.map(({ title }) => title), WORKBENCH];
  const [tab, setTab] = useTab(tabs);
  const [jump, setJump] = useState<{ readonly target: Target }>();
  const [comparison, setComparison] = useState<{ readonly message: Message }>();
  const onJump = (target: Target): void => {
    setTab(SESSION);
    setJump({ target });
  };
  const onCompare = (message: Message): void => {
    setTab(WORKBENCH);
    setComparison({ message });
  };

  useLayoutEffect(() => {
    const focusSearch = (): boolean => {
      const search = document.querySelector<HTMLElement>('[role="tabpanel"]:not([hidden]) [type="search"]');
      search?.focus();
      return search !== null;
    };
    document.onkeydown = (event) => {
      const isTyping = (event.target as HTMLElement).matches('[type="search"], [type="text"], [contenteditable]');
      if (event.key !== "/" || isTyping || event.metaKey) return;
      event.preventDefault();
      if (focusSearch()) return;
      setTab(SESSION);
      requestAnimationFrame(focusSearch);
    };
  }, []);

  return (
    <>
      <header class="top">
        <span class="brand">podwire</span>
        <h1>{printable(session.title)}</h1>
        <span class="quiet facts" title={factsText(session)}>
          {factsText(session)}
        </span>
        <TabList label="Views" names={tabs} chosen={tab} onChoose={setTab} />
        <div class="actions">
          <label class="button" title="Or drop captures anywhere on the page">
            Open capture
            <input
              type="file"
              multiple
              onChange={({ currentTarget }) => {
                workspace.openFiles([...(currentTarget.files ?? [])]);
                currentTarget.value = "";
              }}
            />
          </label>
          <button type="button" class="button" aria-label="Switch between light and dark" onClick={toggleTheme}>
            ◐
          </button>
        </div>
      </header>
      {notice && (
        <p class={`notice ${notice.isFault ? "mistake" : ""}`} role={notice.isFault ? "alert" : "status"}>
          {notice.isFault && "✕ "}
          {printable(notice.text)}
        </p>
      )}
      {draft.mistake && tab !== WORKBENCH && (
        <p class="notice caution">
          The schema in the workbench has a mistake, so its last version without one is used.
        </p>
      )}
      <main>
        <Panel isShown={tab === SESSION}>
          <SessionView session={session} request={jump} onCompare={onCompare} />
        </Panel>
        {games.map(({ title, View }) => (
          <Panel key={title} isShown={tab === title}>
            <View session={session} onJump={onJump} />
          </Panel>
        ))}
        <Panel isShown={tab === WORKBENCH}>
          <Workbench project={project} workspace={workspace} request={comparison} onJump={onJump} />
        </Panel>
      </main>
    </>
  );
}

export function App({ project, first, draft }: { project: Project; first: Opened; draft: Draft }): JSX.Element {
  const workspace = useWorkspace(project, first, draft);
  useLayoutEffect(() => {
    document.title = `${workspace.session.title} · podwire`;
    document.ondragover = (event) => event.preventDefault();
    document.ondrop = (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      workspace.openFiles([...event.dataTransfer.files]);
    };
  });
  return <Page key={workspace.capture} project={project} workspace={workspace} />;
}
