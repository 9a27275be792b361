import { readFileSync } from "node:fs";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder, type DecoderOptions, type Taps } from "../../src/engine/capture-decoder.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { feedFile, pcapngFile, type TestFrame } from "./files.js";

export function ofKind<Kind extends CaptureEvent["kind"]>(events: CaptureEvent[], kind: Kind) {
  return events.filter((event): event is Extract<CaptureEvent, { kind: Kind }> => event.kind === kind);
}

/** Decodes frames, a file's bytes, or the file at a path. */
export function decode(
  capture: TestFrame[] | Uint8Array | string,
  options: Partial<DecoderOptions> = {},
  taps: Taps = {},
) {
  const events: CaptureEvent[] = [];
  const decoder = new CaptureDecoder(
    (event) => events.push(event),
    { protocols: builtInProtocols(), ...options },
    taps,
  );
  feedFile(
    decoder,
    typeof capture === "string" ? readFileSync(capture) : Array.isArray(capture) ? pcapngFile(capture) : capture,
  );
  const [messages, transfers, findings] = [
    ofKind(events, "message"),
    ofKind(events, "transfer"),
    ofKind(events, "finding"),
  ];
  return {
    decoder,
    events,
    messages,
    transfers,
    findings,
    names: messages.map((message) => message.message),
    codes: findings.map((finding) => finding.code),
    states: ofKind(events, "connection").map((connection) => connection.state),
    files: transfers.filter((transfer) => transfer.complete).map((transfer) => transfer.data),
  };
}

/** The samples of a folder with their right answers. */
export function samples(folder: "l4" | "netchan") {
  const expected = JSON.parse(readFileSync(`captures/${folder}/expected.json`, "utf8"));
  // biome-ignore lint/suspicious/noExplicitAny: the answers are plain JSON
  return Object.entries<any>(expected).map(([name, want]) => ({ name, path: `captures/${folder}/${name}`, want }));
}
