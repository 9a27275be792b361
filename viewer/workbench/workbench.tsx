import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { counted, type Message } from "../../src/engine/events.js";
import { grouped } from "../../src/schema/grouped.js";
import type { Project } from "../model/project.js";
import { counterpartOf, type Jump, type Session } from "../model/session.js";
import type { Workspace } from "../model/use-workspace.js";
import { TabList } from "../widgets/tab-list.js";
import { bodySizeOf, headerSizeOf } from "./body.js";
import { KindView, type Mode } from "./kind-view.js";
import { kindsOf, nameOfKind } from "./kinds.js";
import { SchemaPane } from "./schema-pane.js";
import "./workbench.css";

const MODES: readonly Mode[] = ["Compare", "Plot"];
/** Random bytes on a protocol's port can make every message a kind of its own. */
const MAX_KINDS_LISTED = 500;
const ALL = "";

interface Props {
  readonly project: Project;
  readonly workspace: Workspace;
  /** The last request from another view to show a message among its kind. */
  readonly request: { readonly message: Message } | undefined;
  readonly onJump: Jump;
}

/** The chosen message. The kind that is shown is whichever it belongs to, so a change of the schema cannot lose it. */
interface Choice {
  readonly message: Message | undefined;
  readonly session: Session;
}

interface GroupChoiceProps {
  readonly label: string;
  /** What the choice of no group is called. */
  readonly all: string;
  readonly groups: ReadonlyMap<string, readonly Message[]>;
  readonly chosen: string;
  readonly onChoose: (name: string) => void;
}

function GroupChoice({ label, all, groups, chosen, onChoose }: GroupChoiceProps): JSX.Element | null {
  if (groups.size < 2) return null;
  return (
    <select
      aria-label={label}
      value={groups.has(chosen) ? chosen : ALL}
      onChange={({ currentTarget }) => onChoose(currentTarget.value)}
    >
      <option value={ALL}>{all}</option>
      {[...groups].map(([name, { length }]) => (
        <option key={name} value={name}>
          {name} ({length})
        </option>
      ))}
    </select>
  );
}

/** Where unknown messages are worked out: all those of one kind, beside the schema that decodes them. */
export function Workbench({ project, workspace, request, onJump }: Props): JSX.Element {
  const { session } = workspace;
  const kinds = useMemo(() => kindsOf(session.events), [session]);
  const [choice, setChoice] = useState<Choice>({ message: request?.message ?? kinds.at(0)?.messages[0], session });
  const [visits, setVisits] = useState(0);
  const [sender, setSender] = useState(ALL);
  const [length, setLength] = useState(ALL);
  const [mode, setMode] = useState<Mode>("Compare");
  const [wantsHeader, setWantsHeader] = useState(false);

  const chosen = useMemo(
    () => counterpartOf(choice.message, choice.session, session) ?? kinds.at(0)?.messages[0],
    [choice, session],
  );
  const kind = useMemo(() => kinds.find(({ messages }) => chosen && messages.includes(chosen)), [kinds, chosen]);
  const [senders, lengths] = useMemo(() => {
    const all = kind?.messages ?? [];
    const byLength = [...grouped(all, bodySizeOf)].sort((a, b) => a[0] - b[0]);
    return [
      new Map(
        [...grouped(all, ({ flow }) => session.nameOf(flow.src))].map(([name, group]) => [`from ${name}`, group]),
      ),
      new Map(byLength.map(([size, group]) => [counted(size, "byte"), group])),
    ];
  }, [kind]);
  const messages = useMemo(() => {
    const [fromSender, ofLength] = [senders.get(sender) ?? kind?.messages ?? [], lengths.get(length)];
    return ofLength ? fromSender.filter((message) => bodySizeOf(message) === bodySizeOf(ofLength[0])) : fromSender;
  }, [senders, sender, length]);
  const visit = (message: Message): void => {
    setChoice({ message, session });
    setSender(ALL);
    setLength(ALL);
    setVisits(visits + 1);
  };
  useLayoutEffect(() => request && visit(request.message), [request]);

  const listed = kinds.filter((each, n) => n < MAX_KINDS_LISTED || each === kind || !each.isUnknown);
  return (
    <div class="workbench">
      <section class="card bench" aria-label="Messages of one kind">
        {kind && chosen ? (
          <>
            <div class="toolbar">
              <select
                aria-label="Kind of message"
                value={listed.indexOf(kind)}
                onChange={({ currentTarget }) => visit(listed[currentTarget.selectedIndex].messages[0])}
              >
                {listed.map((each, n) => (
                  <option key={each} value={n}>
                    {nameOfKind(each)} ({counted(each.messages.length, "message")})
                  </option>
                ))}
              </select>
              <GroupChoice label="Sender" all="from everyone" groups={senders} chosen={sender} onChoose={setSender} />
              <GroupChoice label="Length" all="any length" groups={lengths} chosen={length} onChoose={setLength} />
              {mode === "Compare" && kind.longest > 0 && headerSizeOf(chosen) > 0 && (
                <label>
                  <input type="checkbox" checked={wantsHeader} onChange={() => setWantsHeader(!wantsHeader)} /> Header
                </label>
              )}
              <TabList label="Show them" names={MODES} chosen={mode} onChoose={setMode} />
            </div>
            {messages.length > 0 ? (
              <KindView
                key={visits}
                {...{ project, workspace, kind, messages, chosen, mode, onJump }}
                isOneLength={lengths.size > 1 && lengths.has(length)}
                onChoose={(message) => setChoice({ message, session })}
                showsHeader={wantsHeader || kind.longest === 0}
                onMode={setMode}
              />
            ) : (
              <p class="quiet">That sender has no message of that length.</p>
            )}
          </>
        ) : (
          <p class="quiet">
            No schema takes any message here. Declare your game's port in the schema, as in{" "}
            <code>{"protocols: [{ name: game, endian: little, on: { udp: [5000] } }]"}</code>, and drop the capture on
            this page: a report holds only the frames that its schemas took.
          </p>
        )}
      </section>
      <SchemaPane project={project} workspace={workspace} />
    </div>
  );
}
