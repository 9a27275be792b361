import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isUnreadLink } from "../../src/net/link-names.js";
import { ACK, PSH } from "../../src/net/packet.js";
import { caseCount } from "../support/cases.js";
import { sliced } from "../support/files.js";
import {
  arpFrame,
  concat,
  ETHER_TYPE,
  ethernet,
  ipFrame,
  ipv4,
  ipv6,
  pattern,
  TCP,
  tcp,
  tcpFrame,
  UDP,
  u16,
  u32,
  udp,
  udpFrame,
} from "../support/packets.js";
import { decode } from "./decode.js";

const payload = pattern(5, 1);
const v4 = ipv4(TCP, tcp({ payload }));
const v6 = ipv6(TCP, tcp({ payload }));
const ipx = concat([0xff, 0xff], u16(32), pattern(28));
const llc = (sap: number, rest: Uint8Array): Uint8Array => concat([sap, sap, 3], rest);
const snap = (type: number, rest: Uint8Array): Uint8Array => llc(0xaa, concat([0, 0, 0], u16(type), rest));
const ieee8023 = (body: Uint8Array, vlans: number[] = []): Uint8Array =>
  ethernet(body.length, body, { padTo: 80, vlans });
const cooked = (type: number, body: Uint8Array, direction = 0): Uint8Array =>
  concat(u16(direction), u16(1), u16(6), pattern(8), u16(type), body);
const cookedV2 = (type: number, body: Uint8Array, direction = 0, index = 1): Uint8Array =>
  concat(u16(type), u16(0), u32(index), u16(1), [direction, 6], pattern(8), body);
const pppoe = (body: Uint8Array): Uint8Array => concat([0x11, 0], u16(7), u16(body.length), body);
const pktap = (linkType: number, body: Uint8Array, name = "en0"): Uint8Array =>
  concat(...[156, 1, linkType].map((word) => u32(word, true)), Buffer.from(name.padEnd(144, "\0")), body);
const extensions = concat([43, 0], pattern(6), [51, 1], pattern(14), [60, 1], pattern(10), [TCP, 0], pattern(6));

type Case = [name: string, linkType: number, frame: Uint8Array];

const TCP_CASES: Case[] = [
  ["Ethernet with padding", 1, tcpFrame({ payload, padTo: 64 })],
  ["a VLAN", 1, tcpFrame({ payload, vlans: [7] })],
  ["two VLANs", 1, tcpFrame({ payload, vlans: [7, 8] })],
  ["802.2", 1, ieee8023(llc(6, v4))],
  ["SNAP", 1, ieee8023(snap(ETHER_TYPE.ipv4, v4))],
  ["little-endian NULL", 0, concat(u32(2, true), v4)],
  ["big-endian NULL", 0, concat(u32(2), v4)],
  ...[10, 23, 24, 28, 30].map((family): Case => [`NULL family ${family}`, 0, concat(u32(family, true), v6)]),
  ["LOOP", 108, concat(u32(2), v4)],
  ...[12, 14, 101, 228].map((linkType): Case => [`raw IPv4 ${linkType}`, linkType, v4]),
  ...[101, 229].map((linkType): Case => [`raw IPv6 ${linkType}`, linkType, v6]),
  ["cooked", 113, cooked(ETHER_TYPE.ipv4, v4)],
  ["cooked with a VLAN", 113, cooked(0x8100, concat(u16(7), u16(ETHER_TYPE.ipv4), v4))],
  ["cooked v2", 276, cookedV2(ETHER_TYPE.ipv6, v6)],
  ["PPP", 9, concat([0xff, 3, 0, 0x21], v4)],
  ["PPP with its header shortened", 9, concat([0x21], v4)],
  ["PPP with IPv6", 50, concat([0xff, 3, 0, 0x57], v6)],
  ["PPP with a direction", 204, concat([1, 0, 0x21], v4)],
  ["PPPoE", 51, pppoe(concat([0, 0x21], v4))],
  ["PPPoE on a VLAN", 1, ethernet(0x8864, pppoe(concat([0, 0x21], v4)), { vlans: [7], padTo: 99 })],
  ["PKTAP", 258, pktap(1, tcpFrame({ payload }))],
  ["PKTAP on loopback", 149, pktap(0, concat(u32(2, true), v4))],
  ["IPv4 and TCP options", 1, tcpFrame({ payload, ipOptions: pattern(8), tcpOptions: pattern(12) })],
  ["IPv4 length 0", 1, tcpFrame({ payload, ipLength: 0 })],
  ["IPv6 length 0", 1, tcpFrame({ payload, ipLength: 0, source: "::1" })],
  ["IPv6 with padding", 1, tcpFrame({ payload, padTo: 99, source: "::1" })],
  ["IPv6 extension headers", 229, ipv6(0, concat(extensions, tcp({ payload })))],
  ["an IPv6 atomic fragment", 229, ipv6(TCP, tcp({ payload }), { fragment: { offset: 0, more: false } })],
];

const IPX_CASES: Case[] = [
  ["Ethernet II", 1, ethernet(ETHER_TYPE.ipx, ipx)],
  ["raw 802.3", 1, ieee8023(ipx)],
  ["802.2", 1, ieee8023(llc(0xe0, ipx))],
  ["802.2 in a VLAN", 1, ieee8023(llc(0xe0, ipx), [7])],
  ["SNAP", 1, ieee8023(snap(ETHER_TYPE.ipx, ipx))],
  ["cooked Ethernet II", 113, cooked(ETHER_TYPE.ipx, ipx)],
  ["cooked raw 802.3", 113, cooked(1, ipx)],
  ["cooked 802.2", 113, cooked(4, llc(0xe0, ipx))],
  ["cooked v2 SNAP", 276, cookedV2(4, snap(ETHER_TYPE.ipx, ipx))],
];

describe("PacketDecoder", () => {
  it.each(TCP_CASES)("finds TCP under %s", (_, linkType, frame) => {
    expect(decode([frame], linkType)).toMatchObject([{ what: "tcp", payload, missing: 0, destinationPort: 1501 }]);
  });

  it.each(IPX_CASES)("finds IPX in %s", (_, linkType, frame) => {
    expect(decode([frame], linkType)).toMatchObject([{ what: "ipx", payload: ipx, missing: 0, addressSize: 0 }]);
  });

  it("reads the fields of TCP, UDP and ARP", () => {
    const calls = decode([
      tcpFrame({ sequence: 0xffffffff, acknowledgement: 9, flags: PSH | ACK, ipId: 77 }),
      ipFrame(UDP, concat(udp({ payload }), [1, 2]), { source: "fe80::1" }),
      arpFrame("reply", "02:00:00:00:00:0a", "10.0.0.1", "10.0.0.2"),
    ]);
    expect(calls).toMatchObject([
      {
        source: "200.0.0.1:40000",
        destination: "200.0.0.113:1501",
        sequence: -1,
        acknowledgement: 9,
        flags: 24,
        ipId: 77,
      },
      { what: "udp", source: "[fe80::1]:40000", destination: "[2001:db8::2]:213", payload, ipId: 0 },
      { what: "arp", operation: "reply", senderMac: "02:00:00:00:00:0a", sender: "10.0.0.1", target: "10.0.0.2" },
    ]);
  });

  it.each([undefined, 0])("counts what a slice left out, with IP length %s", (ipLength) => {
    const frame = tcpFrame({ payload, ipLength, tcpOptions: pattern(12) });
    const throughFlags = 14 + 20 + 14;
    for (let length = 0; length <= frame.length; length++) {
      const captured = Math.max(0, length - (frame.length - payload.length));
      expect(decode([sliced(frame, length)])).toMatchObject([
        length < throughFlags
          ? { what: expect.stringContaining("sliced") }
          : { what: "tcp", payload: payload.subarray(0, captured), missing: payload.length - captured },
      ]);
    }
  });

  it("does not count sliced padding as missing", () => {
    const frame = udpFrame({ payload, padTo: 60 });
    expect(decode([sliced(frame, 50), sliced(frame, 45)])).toMatchObject([{ missing: 0 }, { missing: 2 }]);
  });

  it("tells apart the places where a packet was captured", () => {
    const taps = [
      ...decode([
        tcpFrame(),
        { bytes: tcpFrame(), interfaceId: 1 },
        tcpFrame({ vlans: [0] }),
        tcpFrame({ vlans: [7] }),
        tcpFrame({ sourceMac: "02:00:00:00:00:03" }),
        tcpFrame({ destinationMac: "02:00:00:00:00:03" }),
      ]),
      ...decode([cooked(ETHER_TYPE.ipv4, v4), cooked(ETHER_TYPE.ipv4, v4, 4)], 113),
      ...decode(
        [cookedV2(ETHER_TYPE.ipv4, v4), cookedV2(ETHER_TYPE.ipv4, v4, 4), cookedV2(ETHER_TYPE.ipv4, v4, 0, 2)],
        276,
      ),
    ].map(({ tap }) => tap);
    expect(new Set(taps).size).toBe(taps.length);
    expect(decode([udpFrame({ payload })])[0].tap).toBe(taps[0]);
  });

  it.each<Case>([
    ["ICMP", 1, ipFrame(1, payload)],
    ["IP protocol 89", 1, ipFrame(89, payload)],
    ["EtherType 0x88cc", 1, ethernet(0x88cc, payload)],
    ["802.2 SAP 0x42", 1, ieee8023(llc(0x42, payload))],
    ["802.11", 105, v4],
    ["802.11", 258, pktap(127, v4)],
    ["link type 147", 147, v4],
    ["link type 149", 149, v4],
    ["link type 258", 258, pktap(258, pktap(1, tcpFrame()))],
    ["damaged PKTAP header", 258, v4],
    ["PPP control", 9, concat([0xff, 3, 0xc0, 0x21], payload)],
    ["PPP with compressed TCP headers", 9, concat([0x2d], payload)],
    ["damaged IPv4 header", 1, tcpFrame({ ipLength: 19 })],
    ["damaged IPv6 header", 1, ethernet(ETHER_TYPE.ipv6, v4)],
    ["damaged TCP header", 1, tcpFrame({ tcpOptions: pattern(8), ipLength: 44 })],
    ["damaged UDP header", 1, ipFrame(UDP, concat(u32(1), u16(7), u16(0)))],
  ])("names %s", (what, linkType, frame) => {
    expect(decode([frame], linkType)).toEqual([{ what }]);
  });

  it("tells the links that it does not read from traffic that is no game's", () => {
    const names = ["802.11", "link type 147", "compressed PPP", "ICMP", "PPP control"];
    expect(names.map(isUnreadLink)).toEqual([true, true, true, false, false]);
  });

  it("says how IPX is framed", () => {
    const frames = [
      ethernet(ETHER_TYPE.ipx, ipx),
      ieee8023(ipx),
      ieee8023(llc(0xe0, ipx)),
      ieee8023(snap(ETHER_TYPE.ipx, ipx)),
    ];
    expect(decode(frames).map(({ framing }) => framing)).toEqual(["Ethernet II", "raw 802.3", "802.2", "SNAP"]);
    expect(decode([concat([0, 0x2b], ipx)], 9)).toMatchObject([{ what: "ipx", payload: ipx, framing: undefined }]);
  });

  it.each([0, 2, 3, 14])("hands on an IPX packet whose 802.3 length of %i is too short for it", (length) => {
    expect(decode([ethernet(length, llc(0xe0, ipx))])).toMatchObject([
      { what: "ipx", payload: ipx.slice(0, Math.max(0, length - 3)), missing: 0 },
    ]);
  });

  it("makes one call, within bounds, whatever the bytes", () => {
    const arp: Case = ["ARP", 1, arpFrame("request", "02:00:00:00:00:0a", "10.0.0.1", "10.0.0.2")];
    const cases = fc.constantFrom(...TCP_CASES, ...IPX_CASES, arp, ["UDP", 1, udpFrame({ payload })] as Case);
    const edits = fc.array(fc.tuple(fc.nat(120), fc.nat(255)), { maxLength: 6 });
    fc.assert(
      fc.property(cases, edits, fc.nat(160), fc.nat(160), ([, linkType, frame], changes, length, wireLength) => {
        const bytes = frame.slice(0, length);
        for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
        const calls = decode([{ bytes, wireLength }], linkType);
        const { start = 0, end = 0, missing = 0 } = calls[0];
        return calls.length === 1 && start <= end && end <= bytes.length && missing >= 0;
      }),
      { seed: 4, numRuns: caseCount(10_000) },
    );
  });
});
