// What can go wrong with the bytes of a TCP stream, in the user's terms.
import { type Conflict, type GapCause, leavesDoubt } from "../../reassembly/tcp/reader.js";
import { counted, type FindingText } from "../events.js";

export function gapFinding(size: number, cause: GapCause): FindingText {
  if (cause === "lost" || cause === "early") {
    const why =
      cause === "lost" ? "that the receiver lacks too, with no resend in the capture" : "sent before the capture began";
    return {
      code: "stream-skipped",
      severity: "note",
      text: `gap: ${counted(size, "byte")} ${why}`,
      hint: "This is normal where a capture of a lossy link starts or stops.",
      lostBytes: size,
    };
  }
  if (cause === "sliced") {
    return {
      code: "capture-sliced",
      severity: "error",
      text: `gap: the capture's snap length cut off ${counted(size, "byte")}`,
      hint: "Capture again without dumpcap's -s option, or with -s 0.",
      lostBytes: size,
    };
  }
  return {
    code: "stream-gap",
    severity: "warning",
    text: `gap: the capture is missing ${counted(size, "byte")} of this stream`,
    hint: "Capture again with a larger buffer (dumpcap -B 64), on the interface that carries the traffic.",
    lostBytes: size,
  };
}

export function conflictFinding(conflict: Conflict): FindingText {
  const bytes = counted(conflict.range[1] - conflict.range[0], "byte");
  const text = {
    kept: `two copies of a segment differ within ${bytes}; the one that the receiver took is used`,
    replaced: `this resend differs within ${bytes} from a copy that the receiver refused; files get the resend, but messages shown earlier do not`,
    undecided: `two copies of a segment differ within ${bytes}, and nothing says which the receiver took`,
    damaged: `the capture's only copy of ${bytes} fails its checksum`,
  }[conflict.outcome];
  return {
    code: "stream-conflict",
    severity: leavesDoubt(conflict) ? "warning" : "note",
    text: `conflict: ${text}`,
    hint: "Look for a faulty cable, bridge or TCP stack. A capture of both directions, made at the receiver, shows best what it took.",
  };
}

export const ONE_DIRECTION: FindingText = {
  code: "stream-skipped",
  severity: "note",
  text: "the receiver acknowledges bytes of this direction, but the capture has none of its frames so far",
  hint: "Capture on an interface that sees both directions, with a filter that keeps both.",
};

export function tooLateFinding(size: number): FindingText {
  return {
    code: "stream-skipped",
    severity: "note",
    text: `skipped ${counted(size, "byte")} from before the start of this stream, which came too late in the file to be decoded`,
    hint: "Put the frames in time order with Wireshark's reordercap.",
    lostBytes: size,
  };
}

/** Bytes of a message whose start or end the capture does not hold. */
export function skippedFinding(size: number): FindingText {
  return {
    code: "stream-skipped",
    severity: "note",
    text: `skipped ${counted(size, "byte")} that the capture holds no whole header for`,
    hint: "This is normal after a gap, and where a capture starts or stops inside a message.",
    lostBytes: size,
  };
}

export function undecodedFinding(size: number, protocol: string): FindingText {
  return {
    code: "stream-undecoded",
    severity: "warning",
    text: `skipped ${counted(size, "byte")} in which no ${protocol} message starts`,
    hint: "Save the raw bytes with podwire extract --streams, and compare them with the protocol's header.",
    lostBytes: size,
  };
}
