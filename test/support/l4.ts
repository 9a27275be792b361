import { ACK, FIN, PSH, RST, SYN } from "../../src/net/packet.js";
import { concat, ipFrame, TCP, tcp, u32, withChecksum } from "./packets.js";

// L4 traffic laid out without the schema, so that a mistake in the schema shows.

const words = (...values: number[]) => values.flatMap((value) => u32(value, true));

export function l4Message(
  { clientID = 0, gameID = 0, fromHost = 1, timeStamp = 26100, messageID = 0, flags = 0 },
  body: ArrayLike<number> = [],
) {
  return concat(words(clientID, gameID, fromHost, timeStamp, 12 + body.length, messageID, flags), body);
}

export const query = (header = {}) => l4Message({ clientID: 4, messageID: 3, ...header }, words(1));
export const response = (state = 1, header = {}) =>
  l4Message({ clientID: 5, fromHost: 0, messageID: 1, flags: 1, ...header }, words(0, state, 1));

export function eggChunks(egg: Uint8Array, header = {}, claimedLength = egg.length) {
  return Array.from({ length: Math.ceil(egg.length / 1000) }, (_, n) => {
    const data = egg.subarray(n * 1000, n * 1000 + 1000);
    const padding = new Uint8Array(1000 - data.length).fill(0xcc);
    return l4Message(
      { messageID: 3, flags: 1, ...header },
      concat(words(n, claimedLength, data.length), data, padding),
    );
  });
}

/** Chunks as another release of the console might send them. */
export function variantChunks(egg: Uint8Array, { size = 1000, firstNumber = 0, isPadded = true, trailer = 0 }) {
  return Array.from({ length: Math.ceil(egg.length / size) }, (_, n) => {
    const data = egg.subarray(n * size, (n + 1) * size);
    const rest = new Uint8Array((isPadded ? size - data.length : 0) + trailer).fill(0xcc);
    return l4Message({ messageID: 6, flags: 1 }, concat(words(firstNumber + n, egg.length, data.length), data, rest));
  });
}

export function makeEgg(size: number, seed = 1, map = "cavern") {
  let text = `[mission]\r\nmap=${map}\r\nscenario=freeforall\r\n`;
  for (let n = 0; text.length < size; n++) text += `row=${seed}:${n}\r\n`;
  return new Uint8Array(Buffer.from(text.slice(0, size), "latin1"));
}

export const CONSOLE = 0;
export const POD = 1;

/** Makes the frames of one TCP connection. */
export class Wire {
  readonly sequences: number[];
  /** What each side advertises. */
  readonly windows = [0xffff, 0xffff];
  private ipId = 0;

  constructor(
    readonly options: {
      pod?: string;
      console?: string;
      podPort?: number;
      consolePort?: number;
      sequences?: number[];
      /** With true checksums and IP identifications. */
      isReal?: boolean;
    } = {},
  ) {
    this.sequences = [...(options.sequences ?? [100_000, 900_000_000])];
  }

  segment(side: number, payload: ArrayLike<number> = [], flags = payload.length ? ACK | PSH : ACK, sequence?: number) {
    const { console = "200.0.0.1", pod = "200.0.0.113", consolePort = 40000, podPort = 1501 } = this.options;
    const [hosts, ports] = [
      [console, pod],
      [consolePort, podPort],
    ] as const;
    const { isReal } = this.options;
    const ip = { source: hosts[side], destination: hosts[1 - side], ipId: isReal ? ++this.ipId : 0, padTo: 60 };
    const segment = tcp({
      sourcePort: ports[side],
      destinationPort: ports[1 - side],
      sequence: sequence ?? this.sequences[side],
      acknowledgement: flags & ACK ? this.sequences[1 - side] : 0,
      flags,
      payload,
      window: this.windows[side],
    });
    if (sequence === undefined) this.sequences[side] += payload.length + (flags & (SYN | FIN) ? 1 : 0);
    return ipFrame(TCP, isReal ? withChecksum(TCP, segment, ip) : segment, ip);
  }

  open() {
    return [this.segment(CONSOLE, [], SYN), this.segment(POD, [], SYN | ACK), this.segment(CONSOLE)];
  }

  send(side: number, messages: Uint8Array | Uint8Array[], size = 1460) {
    const bytes = Array.isArray(messages) ? concat(...messages) : messages;
    return Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      this.segment(side, bytes.subarray(n * size, (n + 1) * size)),
    );
  }

  poll(state = 1) {
    return [this.segment(CONSOLE, query()), this.segment(POD, response(state))];
  }

  close() {
    return [this.segment(CONSOLE, [], FIN | ACK), this.segment(POD, [], FIN | ACK), this.segment(CONSOLE)];
  }

  reset(side = POD) {
    return this.segment(side, [], RST | ACK);
  }
}
