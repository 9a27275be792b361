import type { Protocol } from "../../schema/model.js";
import type { LiveOptions, PeerError } from "../sockets.js";
import type { Editing } from "./edit.js";

export interface ProxyOptions extends LiveOptions, Editing {
  /** What the traffic is. The default is the wiretap's first protocol on TCP; on UDP the ports and content decide. */
  readonly protocol?: Protocol;
  /** Takes each failure to reach the target. */
  readonly onProblem?: (error: PeerError) => void;
}
