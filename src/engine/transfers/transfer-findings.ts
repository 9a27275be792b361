// What can be amiss with a file's chunks, in the user's terms.
import { counted, type FindingText } from "../events.js";

export function tooLargeFinding(name: string, size: number, limit: number): FindingText {
  return {
    code: "transfer-too-large",
    severity: "error",
    text: `this ${name} claims ${counted(size, "byte")}; the limit is ${counted(limit, "byte")}`,
    hint: "The length is probably damaged. podwire extract --streams saves the raw bytes.",
    lostBytes: size,
  };
}

export function givenUpFinding(name: string, limit: number): FindingText {
  return {
    code: "transfer-too-large",
    severity: "error",
    text: `this ${name} was given up, because unfinished files may take only ${counted(limit, "byte")} at once`,
    hint: "Split the capture by host, as with tshark -Y and -w, and read each part.",
  };
}

export function variantFinding(name: string, differences: readonly string[], isWhole: boolean): FindingText {
  return {
    code: "transfer-variant",
    severity: "note",
    text: `this ${name} is sent in another way than the schema says: ${differences.join("; ")}`,
    hint: isWhole
      ? `The chunks add up to the declared length exactly, so the ${name} is whole.`
      : `The ${name} is incomplete, so this is only what its other chunks suggest.`,
  };
}

export function nearFitFinding(name: string, frame: number): FindingText {
  return {
    code: "transfer-variant",
    severity: "note",
    text: `the message in frame ${frame} nearly fits a chunk, but no ${name} bears that out`,
    hint: `If it is another message, give it a name in a schema file. If it is a chunk, the capture lacks the rest of the ${name}.`,
  };
}
