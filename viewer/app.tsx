import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { counted, type Transfer } from "../src/engine/events.js";
import { printable } from "../src/schema/text.js";
import { EggsView } from "./games/l4/eggs-view.js";
import { replaysOf } from "./games/thor/replays.js";
import { ThorView } from "./games/thor/thor-view.js";
import type { Loader, Session } from "./model/session.js";
import { SessionView } from "./session/session-view.js";

function Tabs({ session, children }: { session: Session; children: JSX.Element[] }): JSX.Element {
  const [tab, setTab] = useState("Session");
  const [jump, setJump] = useState<{ frame: number }>();
  const eggs = useMemo(
    () => session.events.filter((event): event is Transfer => event.kind === "transfer" && event.protocol === "l4"),
    [session],
  );
  const replays = useMemo(() => replaysOf(session), [session]);
  const onJump = (frame: number): void => {
    setTab("Session");
    setJump({ frame });
  };
  const tabs = ["Session", ...(eggs.length ? ["Eggs"] : []), ...(replays.length ? ["Thor"] : [])];
  const facts = [
    session.start && `${session.start.toString().slice(0, 19).replace("T", " ")} UTC`,
    counted(session.frames, "frame"),
    session.narrowedBy && `only ${session.narrowedBy}`,
  ];
  const [buttons, notice] = children;

  return (
    <>
      <header class="top">
        <span class="brand">podwire</span>
        <h1>{printable(session.title)}</h1>
        <span class="quiet facts">{facts.filter(Boolean).join(" · ")}</span>
        <div role="tablist">
          {tabs.map((name) => (
            <button type="button" role="tab" key={name} aria-selected={name === tab} onClick={() => setTab(name)}>
              {name}
            </button>
          ))}
        </div>
        {buttons}
      </header>
      {notice}
      <main>
        <div hidden={tab !== "Session"}>
          <SessionView session={session} jump={jump} />
        </div>
        {tab === "Eggs" && <EggsView session={session} eggs={eggs} onJump={onJump} />}
        {tab === "Thor" && <ThorView session={session} replays={replays} onJump={onJump} />}
      </main>
    </>
  );
}

function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

export function App({ loader, first }: { loader: Loader; first: Session }): JSX.Element {
  const [session, setSession] = useState(first);
  const [notice, setNotice] = useState<{ text: string; isFault?: boolean }>();

  const open = async (file: File | undefined): Promise<void> => {
    if (!file) return;
    setNotice({ text: `Reading ${file.name}…` });
    try {
      setSession(await loader.dropped(file));
      setNotice(undefined);
    } catch (error) {
      setNotice({ text: (error as Error).message, isFault: true });
    }
  };
  useEffect(() => {
    document.title = `${session.title} · podwire`;
    document.ondragover = (event) => event.preventDefault();
    document.ondrop = (event) => {
      event.preventDefault();
      void open(event.dataTransfer?.files[0]);
    };
  }, [session]);

  return (
    <Tabs key={session} session={session}>
      <div class="actions">
        <label class="button" title="Or drop a capture anywhere on the page">
          Open capture
          <input type="file" onChange={(event) => open(event.currentTarget.files?.[0])} />
        </label>
        <button type="button" class="button" aria-label="Switch between light and dark" onClick={toggleTheme}>
          ◐
        </button>
      </div>
      <div>
        {notice && (
          <p class={`notice ${notice.isFault ? "mistake" : ""}`} role={notice.isFault ? "alert" : "status"}>
            {notice.isFault && "✕ "}
            {printable(notice.text)}
          </p>
        )}
      </div>
    </Tabs>
  );
}
