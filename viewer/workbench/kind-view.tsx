import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Message } from "../../src/engine/events.js";
import type { Project } from "../model/project.js";
import type { Jump } from "../model/session.js";
import type { Workspace } from "../model/use-workspace.js";
import { bodySizeOf, headerSizeOf } from "./body.js";
import { bytesChannel, type Channel, fieldChannels } from "./channels.js";
import type { Kind } from "./kinds.js";
import { NamingForm } from "./naming-form.js";
import { type Axes, PlotView } from "./plot-view.js";
import { proposalsFor } from "./proposal.js";
import { type ByteSpan, isNumeric, labelOf, type Reading, readingsOf } from "./readings.js";
import { type Selection, Stack, spanOf } from "./stack.js";

export type Mode = "Compare" | "Plot";

interface Props {
  readonly project: Project;
  readonly workspace: Workspace;
  readonly kind: Kind;
  /** Those of the kind that are shown, and the chosen one. */
  readonly messages: readonly Message[];
  readonly chosen: Message;
  readonly onChoose: (message: Message) => void;
  /** The user has narrowed the kind to one of its lengths. */
  readonly isOneLength: boolean;
  readonly showsHeader: boolean;
  readonly mode: Mode;
  readonly onMode: (mode: Mode) => void;
  readonly onJump: Jump;
}

/** One kind of message: stacked to compare and name its bytes, or plotted. */
export function KindView(props: Props): JSX.Element {
  const { project, workspace, kind, messages, chosen, mode, onJump } = props;
  const { session } = workspace;
  const [root, nameInput] = [useRef<HTMLDivElement>(null), useRef<HTMLInputElement>(null)];
  const [selection, setSelection] = useState<Selection>();
  const [readingLabel, setReadingLabel] = useState<string>();
  const [axes, setAxes] = useState<Axes>({});
  const cursor = useMemo(() => Math.max(0, messages.indexOf(chosen)), [messages, chosen]);
  const columns = {
    from: props.showsHeader ? -headerSizeOf(messages[0]) : 0,
    to: props.isOneLength ? bodySizeOf(messages[0]) : kind.longest,
  };
  // Naming a field changes no byte, so the proposal is worked out again only when the messages are others.
  const { endian, proposals } = useMemo(() => proposalsFor(messages), [messages[0].frame, messages.length]);

  const wanted = selection && spanOf(selection);
  const span = wanted && wanted.from >= columns.from && wanted.to <= columns.to ? wanted : undefined;
  const size = span ? span.to - span.from : 0;
  const readings = useMemo(() => readingsOf(size, endian), [size, endian]);
  const proposed = proposals.find(({ from, to }) => from === span?.from && to === span.to);
  const reading =
    readings.find((each) => labelOf(each) === (readingLabel ?? (proposed && labelOf(proposed.reading)))) ?? readings[0];

  const channelOf = (place: ByteSpan, how: Reading): Channel[] =>
    isNumeric(how) ? [bytesChannel(place, how, labelOf(how))] : [];
  const fields = useMemo(() => (mode === "Plot" ? fieldChannels(messages) : []), [messages, mode]);
  const isInHeader = ({ name }: Channel): boolean =>
    kind.type.protocol.header.some((field) => field.name === name.split(/[.[]/)[0]);
  const selected = span ? channelOf(span, reading) : [];
  const channels = {
    Fields: fields.filter((channel) => !isInHeader(channel)),
    "Selected bytes": selected,
    "Proposed by discover": proposals
      .flatMap((each) => channelOf(each, each.reading))
      .filter(({ name }) => name !== selected[0]?.name),
    Header: fields.filter(isInHeader),
  };
  const focusStack = (): void => root.current?.querySelector<HTMLElement>(".stack")?.focus();

  return (
    <div class="kind" ref={root}>
      <div class="compare" hidden={mode !== "Compare"}>
        <Stack
          session={session}
          messages={messages}
          isUnknown={kind.isUnknown}
          columns={columns}
          proposals={proposals}
          cursor={cursor}
          onCursor={(index) => props.onChoose(messages[index])}
          selection={span && selection}
          onSelect={(fresh) => {
            setSelection(fresh);
            setReadingLabel(undefined);
          }}
          onName={() => nameInput.current?.focus()}
          onJump={onJump}
        />
        {span ? (
          <NamingForm
            key={`${span.from} ${span.to} ${kind.type.name}`}
            {...{ project, workspace, kind, messages, cursor, span, readings, reading, nameInput }}
            onReading={(each) => setReadingLabel(labelOf(each))}
            isOneLength={props.isOneLength}
            onNamed={focusStack}
            onPlot={() => {
              setAxes({ y: selected[0].name });
              props.onMode("Plot");
            }}
          />
        ) : (
          <p class="quiet">
            <span class="changed">Shaded</span> bytes differ from the last message between the same ends, and faint ones
            never change. To name bytes, drag across them, click a proposal, or use Shift with the arrow keys.
          </p>
        )}
      </div>
      {mode === "Plot" && <PlotView {...{ session, messages, channels, axes, onJump }} onAxes={setAxes} />}
    </div>
  );
}
