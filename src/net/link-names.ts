// Names for the frames that may well hold a game's traffic, but whose link layer podwire does not read.

/** By the link type's number in a capture file. */
const LINK_NAMES: Readonly<Record<number, string>> = {
  6: "Token Ring",
  7: "ARCNET",
  8: "SLIP",
  10: "FDDI",
  100: "ATM",
  105: "802.11",
  107: "Frame Relay",
  114: "LocalTalk",
  117: "pflog",
  119: "802.11",
  123: "ATM",
  127: "802.11",
  129: "ARCNET",
  163: "802.11",
  187: "Bluetooth",
  189: "USB",
  192: "PPI",
  197: "ERF",
  201: "Bluetooth",
  220: "USB",
  227: "CAN",
  239: "NFLOG",
  249: "USB",
  251: "Bluetooth",
  252: "exported PDU",
  253: "netlink",
  254: "Bluetooth",
  290: "ETW",
};

/** By PPP's protocol number. */
const PPP_NAMES: Readonly<Record<number, string>> = {
  45: "PPP with compressed TCP headers",
  47: "PPP with compressed TCP headers",
  49: "bridged PPP",
  61: "multilink PPP",
  83: "encrypted PPP",
  253: "compressed PPP",
};

const NAMES: ReadonlySet<string> = new Set([...Object.values(LINK_NAMES), ...Object.values(PPP_NAMES)]);
const UNNAMED = "link type ";

export function unreadLinkName(linkType: number): string {
  return LINK_NAMES[linkType] ?? UNNAMED + linkType;
}

export function unreadPppName(protocol: number): string | undefined {
  return PPP_NAMES[protocol];
}

/** Tells such a name from that of traffic that was read and is no game's, such as "ICMP". */
export function isUnreadLink(name: string): boolean {
  return NAMES.has(name) || name.startsWith(UNNAMED);
}
