import type { Ini } from "../../../analysis/ini.js";
import { isCapture } from "../../../capture/is-capture.js";
import { lineEndsText, surveyLines } from "../../../dissectors/l4/egg/lines.js";
import { type ForeignEncoding, foreignEncodingOf, iniOf, savedAsText } from "../../../dissectors/l4/mac-text.js";
import { onlyMatch } from "../../paths.js";
import { EXIT, raiseStatus, tell, UsageError } from "../../status.js";
import { readSmallFile } from "../../text-files.js";

const MAX_LINE_LENGTH = 256 << 10;

export interface EggFile {
  readonly path: string;
  readonly bytes: Uint8Array;
}

export interface Egg extends EggFile {
  readonly savedAs: ForeignEncoding | undefined;
  readonly lineEnds: string;
  readonly ini: Ini;
}

export async function readEggFile(pattern: string): Promise<EggFile> {
  const path = await onlyMatch(pattern);
  const bytes = readSmallFile(path);
  if (isCapture(bytes))
    throw new UsageError(`${path} is a capture; save its eggs first with podwire extract -o FOLDER`);
  if (path.endsWith(".partial")) {
    tell(`${path} has holes, so lines may be cut or under the wrong section`);
    raiseStatus(EXIT.notWhole);
  }
  return { path, bytes };
}

function hasHeading(ini: Ini): boolean {
  for (const { name } of ini.sections()) if (name !== null) return true;
  return false;
}

export async function loadEgg(pattern: string): Promise<Egg> {
  const { path, bytes } = await readEggFile(pattern);
  const savedAs = foreignEncodingOf(bytes);
  const ini = iniOf(bytes, savedAs);
  if (!hasHeading(ini))
    throw new UsageError(`${path} is not an egg: it ${bytes.length ? "has no [section] line" : "is empty"}`);
  const survey = surveyLines(ini);
  if (survey.longest.length > MAX_LINE_LENGTH)
    throw new UsageError(
      `${path}: line ${survey.longest.number} is longer than 256 KiB, the limit for a line of an egg`,
    );
  return { path, bytes, savedAs, ini, lineEnds: lineEndsText(survey) };
}

/** For the commands that show an egg's text as it was typed, which is not what a pod would make of it. */
export function tellEncoding({ path, savedAs }: Egg): void {
  if (savedAs) tell(`${path} ${savedAsText(savedAs)}; podwire egg set --mac-roman converts it`);
}
