// The egg that the console sends, and its header.
import { isCapture } from "../../../capture/is-capture.js";
import { checkEgg } from "../../../dissectors/l4/egg/check.js";
import type { L4Messages } from "../../../dissectors/l4/messages.js";
import type { CaptureEvent } from "../../../engine/events.js";
import type { Fields, Protocol } from "../../../schema/model.js";
import { readCaptures } from "../../captures.js";
import { Output } from "../../output.js";
import { onlyMatch } from "../../paths.js";
import { tell, UsageError } from "../../status.js";
import { readSmallFile } from "../../text-files.js";

/** Refuses an egg in which `egg check` finds an error, unless `isForced`. */
export async function readCheckedEgg(pattern: string, isForced: boolean): Promise<Uint8Array> {
  const path = await onlyMatch(pattern);
  const egg = readSmallFile(path);
  if (egg.length === 0) throw new UsageError(`${path} is empty`);
  if (isCapture(egg)) throw new UsageError(`${path} is a capture; save its eggs with podwire extract`);
  if (path.endsWith(".partial")) throw new UsageError(`${path} has holes`);
  const [worst, ...others] = checkEgg(egg);
  if (!worst) return egg;
  const more = others.length ? ` (podwire egg check lists ${others.length} more)` : "";
  const problem = `${path}${worst.line ? `, line ${worst.line}` : ""}: ${worst.text}${more}`;
  if (worst.severity === "error" && !isForced)
    throw new UsageError(`${problem}. ${worst.hint} Nothing was sent; --force sends it as it is.`);
  tell(problem);
  return egg;
}

/** The header of the first egg chunk in a capture. */
export async function headerLike(path: string, protocols: readonly Protocol[], { egg }: L4Messages): Promise<Fields> {
  let header: Fields | undefined;
  const onEvent = (event: CaptureEvent): void => {
    if (header || event.kind !== "message" || (event.type !== egg.chunk && event.type !== egg.variant)) return;
    // The length is left to the encoder, since the recorded chunks may have had another size.
    const copied = event.type.protocol.header.filter(
      ({ name, schema }) => !schema.volatile && name !== "messageLength",
    );
    header = Object.fromEntries(copied.map(({ name }) => [name, event.fields[name]]));
  };
  await readCaptures({ captures: [path] }, { onEvent, protocols, output: new Output() });
  if (!header) throw new UsageError(`${path} holds no egg to take the message ID from`);
  return header;
}

/** What the console says before its first egg, if it has to guess any of the header. */
export function guessesText({ egg }: L4Messages): string | undefined {
  const guesses = Object.entries(egg.chunk.schema.guess ?? {}).map((pair) => pair.join(" "));
  if (guesses.length === 0) return undefined;
  return `guessing the egg's ${guesses.join(" and ")}, which are not recorded; --like CAPTURE takes them from a real one`;
}
