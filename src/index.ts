export { CaptureError } from "./capture/errors.js";
export type { Frame, Timestamp } from "./capture/frame.js";
export { encodeMessage } from "./dissectors/encode.js";
export type { CaptureEvent, Connection, Finding, Message, Transfer } from "./dissectors/events.js";
export type { CaptureSource } from "./input/chunks.js";
export { type ReadOptions, readCapture } from "./input/read-capture.js";
export { summaryOf } from "./output/describe.js";
export type { Fields, Value } from "./schema/model.js";
