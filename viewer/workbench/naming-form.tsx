import type { JSX, Ref } from "preact";
import { useMemo, useState } from "preact/hooks";
import { counted, type Message } from "../../src/engine/events.js";
import { printable } from "../../src/schema/text.js";
import type { Project } from "../model/project.js";
import { mistakeIn, type Workspace } from "../model/use-workspace.js";
import { Action } from "../widgets/action.js";
import { bodySizeOf, bytesIn } from "./body.js";
import { bodyFieldsOf, homeOf } from "./home.js";
import type { Kind } from "./kinds.js";
import { NamingError, withNaming } from "./naming.js";
import { type ByteSpan, isNumeric, labelOf, type Reading, valueText } from "./readings.js";

const VALUES_SHOWN = 6;
const FILE_AND_LINE = /^.*?:\d+: /;

interface Props {
  readonly project: Project;
  readonly workspace: Workspace;
  readonly kind: Kind;
  /** The rows in the stack, and the chosen one. */
  readonly messages: readonly Message[];
  readonly cursor: number;
  /** The user has narrowed the rows to one length, so a new message is to have that length. */
  readonly isOneLength: boolean;
  readonly span: ByteSpan;
  readonly readings: readonly Reading[];
  readonly reading: Reading;
  readonly onReading: (reading: Reading) => void;
  readonly nameInput: Ref<HTMLInputElement>;
  readonly onNamed: () => void;
  readonly onPlot: () => void;
}

function rangeText(reading: Reading, samples: readonly Uint8Array[]): string {
  if (!isNumeric(reading) || samples.length === 0) return "";
  let [low, high] = [reading.read(samples[0]), reading.read(samples[0])];
  for (const bytes of samples) {
    const value = reading.read(bytes);
    if (Number.isNaN(value)) return "not always a number";
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low === high ? `always ${valueText(low)}` : `${valueText(low)} to ${valueText(high)}`;
}

/** Shows the selected bytes as each type that fits their size, and writes the chosen one into the schema. */
export function NamingForm(props: Props): JSX.Element {
  const { project, workspace, kind, messages, cursor, span, readings, reading } = props;
  const { draft } = workspace;
  const [name, setName] = useState("");
  const [typedMessageName, setMessageName] = useState<string>();
  const [isMatch, setMatch] = useState(false);
  const [failure, setFailure] = useState<string>();
  const size = span.to - span.from;
  const isByLength = props.isOneLength && kind.isUnknown && !isMatch;
  const { ranges, tooShort } = useMemo(() => {
    const samples = messages.map((message) => bytesIn(message, span)).filter((bytes) => bytes !== undefined);
    const tooShort = kind.messages.filter((message) => bodySizeOf(message) < span.to).length;
    return { ranges: readings.map((each) => rangeText(each, samples)), tooShort };
  }, [messages, readings]);
  const nearby = messages.slice(cursor, cursor + VALUES_SHOWN).map((message) => bytesIn(message, span));
  const value = nearby[0] && /^[ui](8|16|24|32)$/.test(reading.type) ? Number(reading.read(nearby[0])) : undefined;
  const match = isMatch ? value : undefined;
  const home = homeOf(kind, { endian: reading.endian, match, asLongAs: isByLength ? messages[0] : undefined });
  const messageName = (kind.isUnknown && typedMessageName) || home.message.name;
  const suggestion = `${reading.type}_${span.from}`;

  const namedText = (): string =>
    withNaming(draft.text, {
      home: { ...home, message: { ...home.message, name: messageName } },
      fields: bodyFieldsOf(kind, messages[cursor]),
      longest: isByLength ? bodySizeOf(messages[0]) : kind.longest,
      span,
      field: {
        name: name.trim() || suggestion,
        type: reading.type,
        endian: reading.endian === home.endian ? undefined : reading.endian,
        size: reading.type === "text" || reading.type === "bytes" ? size : undefined,
      },
      match,
    });
  const obstacle = useMemo((): string | undefined => {
    if (draft.mistake) return "Mend the mistake in the schema first.";
    if (!nearby[0]) return "The chosen message is too short. Choose a longer one.";
    try {
      namedText();
      return undefined;
    } catch (error) {
      if (!(error instanceof NamingError)) throw error;
      return error.message;
    }
  }, [draft, messages[cursor]]);

  const accept = (): void => {
    if (obstacle) return;
    const isTaken = kind.identity && kind.type.protocol.messages.some((type) => type.name === messageName);
    const text = namedText();
    // The line number would be one in a text that the user never sees.
    const problem = isTaken
      ? `there is a message ${messageName} already`
      : mistakeIn(project, text)?.message.replace(FILE_AND_LINE, "");
    setFailure(problem);
    if (problem) return;
    workspace.edit(text);
    props.onNamed();
  };

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: Enter in any of its inputs accepts, as in a form
    <div
      class="naming"
      onKeyDown={({ key, target }) => key === "Enter" && target instanceof HTMLInputElement && accept()}
    >
      <div class="readings" role="radiogroup" aria-label="Read as">
        {readings.map((each, n) => (
          <label key={each}>
            <input type="radio" name="reading" checked={each === reading} onChange={() => props.onReading(each)} />
            <b>{labelOf(each)}</b>
            <span>{nearby.map((bytes) => (bytes ? valueText(each.read(bytes)) : "–")).join("  ")}</span>
            <span class="quiet">{ranges[n]}</span>
          </label>
        ))}
      </div>
      <div class="naming-fields">
        <h2>
          {size === 1 ? `Byte ${span.from}` : `Bytes ${span.from} to ${span.to - 1}`}
          {tooShort > 0 && !isByLength && !isMatch && (
            <span class="caution">missing from {counted(tooShort, "message")}</span>
          )}
        </h2>
        <label>
          Field
          <input
            type="text"
            ref={props.nameInput}
            aria-label="Field name"
            placeholder={suggestion}
            spellcheck={false}
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
        </label>
        {kind.isUnknown && (
          <label>
            Message
            <input
              type="text"
              aria-label="Message name"
              placeholder={home.message.name}
              spellcheck={false}
              value={typedMessageName}
              onInput={(event) => setMessageName(event.currentTarget.value)}
            />
          </label>
        )}
        {value !== undefined && !obstacle && (
          <label title="For a byte that tells one kind of message from another">
            <input type="checkbox" checked={isMatch} onChange={() => setMatch(!isMatch)} /> Only messages where it is{" "}
            {value}
          </label>
        )}
        <div class="toolbar">
          {isNumeric(reading) && <Action onClick={props.onPlot}>Plot it</Action>}
          <Action class="primary" obstacle={obstacle} onClick={accept}>
            Name it
          </Action>
        </div>
        {failure && (
          <p class="mistake" role="alert">
            ✕ {printable(failure)}
          </p>
        )}
      </div>
    </div>
  );
}
