// What can go wrong with the messages of a connection, in the user's terms.
import { counted, type FindingText } from "../events.js";

export function gapFinding(first: number, count: number, wasAcknowledged: boolean): FindingText {
  const what = `${counted(count, "reliable message")} from sequence number ${first}`;
  if (wasAcknowledged) {
    return {
      code: "stream-gap",
      severity: "warning",
      text: `gap: the capture is missing ${what}, which the receiver had`,
      hint: "Capture again with a larger buffer (dumpcap -B 64), or record at the relay.",
    };
  }
  return {
    code: "stream-skipped",
    severity: "note",
    text: `skipped ${what}, lost and not resent within the capture`,
    hint: "This is normal where a capture of a lossy link stops.",
  };
}

export function lostFragmentsFinding(count: number): FindingText {
  return {
    code: "stream-skipped",
    severity: "note",
    text: `skipped ${counted(count, "message")} of which the capture has only some fragments`,
    hint: "This is normal on a lossy link, and where a capture starts or stops.",
  };
}
