import type { ProtocolSchema } from "../../schema/types.js";

export const SOCKET = 0x6000;
/** Where a DOS program ends up that forgets to swap the socket's bytes. */
export const SWAPPED_SOCKET = 0x0060;

const SENDER_ID = {
  name: "senderID",
  type: "u32",
  hex: true,
  volatile: true,
  doc: "The ID that the sender has picked.",
} as const;

export const netchan = {
  name: "netchan",
  title: "netchan",
  doc: "The DOS subset of netchan, also called microchan. The original UDP netchan is another wire format.",
  endian: "big",
  on: { ipx: [SOCKET, SWAPPED_SOCKET], udp: [18900] },
  detect: true,
  roles: { client: "client", server: "host" },
  quitsSilently: true,
  header: [
    { name: "connectionID", type: "u32", hex: true, volatile: true, doc: "The receiver's ID." },
    { name: "type", type: "u8", enum: { 1: "Syn", 2: "SynAck", 3: "Ack", 4: "Data", 5: "Fin" } },
    { name: "flags", type: "u8", doc: "0." },
    { name: "ack", type: "u16", volatile: true, doc: "The next sequence number that the sender expects." },
  ],
  typical: ["flags == 0", "(type == 1 && connectionID == 0) || (type != 1 && connectionID != 0)"],
  messages: [
    {
      name: "Syn",
      doc: "Usually broadcast, and repeated every 250 ms until answered.",
      match: { type: 1 },
      fields: [SENDER_ID],
      summary: "id={senderID}",
    },
    { name: "SynAck", match: { type: 2 }, fields: [SENDER_ID], summary: "id={senderID} for {connectionID}" },
    {
      name: "Ack",
      doc: "If it is lost, Data completes the handshake.",
      match: { type: 3 },
      summary: "for {connectionID}",
    },
    {
      name: "Data",
      doc: "Carries records. With none it is a bare ack or the once-a-second keep-alive.",
      match: { type: 4 },
      fields: [{ name: "records", type: "bytes", size: "rest", optional: true }],
      payload: { field: "records", as: "items" },
      summary: "ack={ack}",
      routine: [],
    },
    {
      name: "Fin",
      doc: "Rarely sent, since peers time out after 10 s.",
      match: { type: 5 },
      summary: "for {connectionID}",
    },
  ],
  unknown: { identity: ["type"], malformed: true },
  items: {
    header: [
      { name: "channel", type: "u8" },
      { name: "reliable", type: "u8", doc: "1 or 0." },
      {
        name: "sequence",
        type: "u16",
        volatile: true,
        doc: "Shared by all channels of a direction; 0 if not reliable.",
      },
      { name: "length", type: "u16", doc: "Of the payload." },
    ],
    length: { field: "length", after: true },
    typical: ["reliable <= 1"],
    messages: [],
    unknown: {
      name: "Record",
      field: "payload",
      identity: ["channel", "reliable", "length"],
      payload: { keys: ["channel"] },
    },
  },
  connection: {
    request: "Syn",
    accept: "SynAck",
    confirm: "Ack",
    close: ["Fin"],
    receiverId: "connectionID",
    senderId: "senderID",
  },
  sequence: { number: "sequence", when: "reliable", window: 8, maxSize: 532, ack: { message: "Data", next: "ack" } },
} as const satisfies ProtocolSchema;
