import type { Message } from "../../engine/events.js";
import type { Typed } from "../typed-values.js";

/** What a proxy does to one message. */
export interface Edit {
  /** New values, as on the command line or as in JSON lines. Lengths and checksums follow them. */
  readonly set?: Typed;
  readonly drop?: boolean;
  /** Seconds. */
  readonly delay?: number;
}

export interface Editing {
  /** Sees each message before it is passed on. The message is valid only until this returns. */
  readonly edit?: (message: Message) => Edit | undefined;
  /** Takes the reason why a message went on without its edit. */
  readonly onMiss?: (message: Message, reason: string) => void;
}
