// A socket shows only payloads, so a recording needs their headers made up again.

import type { Address } from "../engine/live-end.js";
import { hostBytes } from "../net/address.js";
import { checksumOf } from "../schema/checksums.js";
import { endpointsOf } from "./endpoints.js";

export const LINK_TYPE_RAW_IP = 101;
const [TCP, UDP] = [6, 17];

function checksum(bytes: Uint8Array, seed = 0): number {
  return checksumOf({ kind: "internet", seed }, bytes, 0, bytes.length);
}

function ipPacket(from: Address, to: Address, protocol: number, transport: Buffer, payload: Uint8Array): Uint8Array {
  const addresses = Buffer.concat(endpointsOf(from, to).map(({ host }) => hostBytes(host)));
  const length = transport.length + payload.length;
  transport.writeUInt16BE(from.port, 0);
  transport.writeUInt16BE(to.port, 2);
  const sum = checksum(Buffer.concat([addresses, transport, payload]), protocol + length);
  transport.writeUInt16BE(protocol === UDP ? sum || 0xffff : sum, protocol === UDP ? 6 : 16);
  if (addresses.length > 8)
    return Buffer.concat([Buffer.of(0x60, 0, 0, 0, length >> 8, length, protocol, 64), addresses, transport, payload]);
  const header = Buffer.concat([
    Buffer.of(0x45, 0, (length + 20) >> 8, length + 20, 0, 0, 0x40, 0, 64, protocol, 0, 0),
    addresses,
  ]);
  header.writeUInt16BE(checksum(header), 10);
  return Buffer.concat([header, transport, payload]);
}

export function udpPacket(from: Address, to: Address, payload: Uint8Array): Uint8Array {
  const header = Buffer.alloc(8);
  header.writeUInt16BE(8 + payload.length, 4);
  return ipPacket(from, to, UDP, header, payload);
}

export function tcpPacket(
  from: Address,
  to: Address,
  sequence: number,
  acknowledgement: number,
  flags: number,
  payload: Uint8Array,
): Uint8Array {
  const header = Buffer.alloc(20);
  header.writeUInt32BE(sequence >>> 0, 4);
  header.writeUInt32BE(acknowledgement >>> 0, 8);
  header.set([0x50, flags, 0xff, 0xff], 12);
  return ipPacket(from, to, TCP, header, payload);
}
