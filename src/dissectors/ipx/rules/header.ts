import type { Rule } from "../../../analysis/check/report.js";
import { isType } from "../../../analysis/known-messages.js";
import { readerOf } from "../../../schema/codec.js";
import { memoize } from "../../../schema/memoize.js";
import type { MessageType } from "../../../schema/model.js";
import { hexWord } from "../../../schema/text.js";
import { NO_CHECKSUM } from "../packets.js";

const STRICT_RELAY = "A strict relay drops such packets.";

const readersOf = memoize(({ fields }: MessageType) => ({
  checksum: readerOf(fields, "checksum"),
  from: readerOf(fields, "source.network"),
  to: readerOf(fields, "destination.network"),
}));

/**
 * Checks the header values that a relay requires of game packets. The tunnel's own packets, and IPX on a real network,
 * may have any values.
 */
export const ipxHeader: Rule = (report) => {
  let read: ReturnType<typeof readersOf> | undefined;
  return {
    addressed({ type, bytes, start }, flow, hop, moment, isCopy): void {
      if (!hop || isCopy || !isType(type, "ipx", "Packet")) return;
      read ??= readersOf(type);
      const checksum = read.checksum(bytes, start);
      const network = read.from(bytes, start) || read.to(bytes, start);
      const subject = flow.src.host;
      if (checksum !== NO_CHECKSUM) {
        const text = `node ${subject} sends IPX checksum ${hexWord(checksum)}`;
        report.add(moment, {
          code: "ipx-checksum",
          severity: "error",
          about: flow.src,
          subject,
          text,
          hint: `Set the checksum field to 0xffff. ${STRICT_RELAY}`,
        });
      }
      if (network !== 0) {
        const text = `node ${subject} sends packets with IPX network ${network}`;
        const hint = `Set both networks to 0; do not copy the 1 of the registration reply. ${STRICT_RELAY}`;
        // Peers copy the network into their replies, so it is the subject rather than the node.
        report.add(moment, { code: "ipx-network", severity: "error", subject: String(network), text, hint });
      }
    },
  };
};
