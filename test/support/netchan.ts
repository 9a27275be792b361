import { concat, macAddress, u16, u32, udpFrame } from "./packets.js";

// IPX, netchan and Thor laid out without the schemas, so that a mistake in a schema shows.

export const BROADCAST = "ff:ff:ff:ff:ff:ff";
export const NODES = ["c0:a8:4d:03:9c:41", "c0:a8:4d:02:9c:40"];
export const [CLIENT, HOST] = [0, 1];

export function ipxPacket(
  from: string,
  to: string,
  payload: ArrayLike<number> = [],
  { socket = 0x6000, checksum = 0xffff, network = 0 } = {},
) {
  const address = (node: string) => concat(u32(network), macAddress(node), u16(socket));
  return concat(u16(checksum), u16(30 + payload.length), [0, 4], address(to), address(from), payload);
}

export const netchanPacket = (id: number, type: number, ack = 0, ...rest: ArrayLike<number>[]) =>
  concat(u32(id), [type, 0], u16(ack & 0xffff), ...rest);
export const reliable = (sequence: number, payload: ArrayLike<number>, channel = 0) =>
  concat([channel, 1], u16(sequence & 0xffff), u16(payload.length), payload);
export const unreliable = (payload: ArrayLike<number>, channel = 1) =>
  concat([channel, 0, 0, 0], u16(payload.length), payload);
export const chat = (text: string) => concat([4, 0, text.length], Buffer.from(text, "latin1"));
export const input = (byte = 0xf2) => [5, byte];
export const gameState = (tick: number) => concat([6], u16(tick), new Uint8Array(28), [0, 0]);
export const mapChunks = (map: Uint8Array) =>
  Array.from({ length: 12 }, (_, n) => concat([2], u16(512 * n), u16(512), map.subarray(512 * n, 512 * n + 512)));

/** Makes the frames between a client and a host: at the relay, where each packet is seen twice, or on plain UDP. */
export class Match {
  constructor(readonly options: { plain?: boolean; port?: number; socket?: number; ids?: number[] } = {}) {}

  get ids() {
    return this.options.ids ?? [0x11111111, 0xeeeeeeee];
  }

  raw(side: number, payload: Uint8Array, to = NODES[1 - side]) {
    const { plain, socket, port = plain ? 18900 : 213 } = this.options;
    const ends = [
      ["192.168.77.3", 40001],
      ["192.168.77.2", plain ? port : 40000],
      ["192.168.77.1", port],
    ] as const;
    const hop = (from: number, onto: number, bytes: Uint8Array) =>
      udpFrame({
        source: ends[from][0],
        sourcePort: ends[from][1],
        destination: ends[onto][0],
        destinationPort: ends[onto][1],
        payload: bytes,
      });
    if (plain) return [hop(side, 1 - side, payload)];
    const packet = ipxPacket(NODES[side], to, payload, { socket });
    return [hop(side, 2, packet), hop(2, 1 - side, packet)];
  }

  syn() {
    return this.raw(CLIENT, netchanPacket(0, 1, 0, u32(this.ids[CLIENT])), BROADCAST);
  }

  open() {
    const [client, host] = this.ids;
    return [
      ...this.syn(),
      ...this.raw(HOST, netchanPacket(client, 2, 0, u32(host))),
      ...this.raw(CLIENT, netchanPacket(host, 3)),
    ];
  }

  data(side: number, ack: number, ...records: Uint8Array[]) {
    return this.raw(side, netchanPacket(this.ids[1 - side], 4, ack, ...records));
  }
}
