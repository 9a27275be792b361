// Where the messages of a datagram end.
import { type Codec, layoutSize } from "../../schema/codec.js";
import { findBytes } from "../../schema/js/runtime.js";
import type { Context } from "../../schema/model.js";

/**
 * The size of the message at `start`, which by a length field may reach past `end`. It is 0 where nothing says, and the
 * message then takes all that is left.
 */
export function sizeAt(codec: Codec, bytes: Uint8Array, start: number, end: number, context: Context): number {
  const { framing } = codec.protocol;
  switch (framing.kind) {
    case "whole":
      return 0;
    case "length": {
      const length = codec.isValid(bytes, start, end, context) ? codec.lengthAt(bytes, start, end, context) : 0;
      return length >= codec.headerSize ? length : 0;
    }
    case "terminator": {
      const at = findBytes(bytes, start, end, framing.terminator);
      return at < 0 ? 0 : at + framing.terminator.length - start;
    }
    case "layout":
      return layoutSize(codec.identify(bytes, start, end, context), bytes, start, end, context);
  }
}
