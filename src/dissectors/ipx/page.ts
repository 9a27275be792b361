import { isType } from "../../analysis/known-messages.js";
import type { PageContext, PagePart } from "../../analysis/report/page-part.js";
import { ipx } from "./schema.js";

/** Registrations and pings are the tunnel's business, and get no lanes. */
export function ipxPagePart({ lanes, name }: PageContext): PagePart {
  return {
    messages(type) {
      if (type.protocol.name !== ipx.name || type.isUnknown) return undefined;
      const isFromRelay = isType(type, ipx.name, "RegistrationReply");
      return ({ flow, src }) => {
        lanes.assign(flow, null);
        if (isFromRelay) name(src, "relay");
      };
    },
  };
}
