// The games' live ends, which the library offers.
export { RelayEnd } from "./ipx/relay.js";
export { ConsoleEnd } from "./l4/console.js";
export { PodEnd } from "./l4/pod.js";
export { ThorClientEnd } from "./thor/client.js";
