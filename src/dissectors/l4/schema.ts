import type { ProtocolSchema } from "../../schema/types.js";

const CHUNK_SIZE = 1000;
/** Below this, too many other messages would fit an egg or a full chunk by chance. */
const SMALLEST = 64;
/** The bytes after a chunk's three numbers. */
const ROOM = "(messageLength - 24)";

const CHUNK_NUMBERS = [
  { name: "sequenceNumber", type: "i32", doc: "Counts from 0." },
  { name: "notationFileLength", type: "i32", doc: "The size of the whole egg." },
  { name: "thisMessageLength", type: "i32", doc: "How many bytes of notationData are egg." },
] as const;
const CHUNK_SUMMARY = "chunk {sequenceNumber}: {thisMessageLength} of {notationFileLength} bytes";

/** The chunk ends an egg whose earlier chunks, `count` of them, have one size. */
const endsAfter = (count: string): string =>
  `${count} > 0 && (notationFileLength - thisMessageLength) % ${count} == 0 && ` +
  `(notationFileLength - thisMessageLength) / ${count} >= max(thisMessageLength, ${SMALLEST})`;

/** The ways in which a message can look like a chunk of some size. */
const NEAR_FITS = [
  `messageLength == 1024 && thisMessageLength <= ${CHUNK_SIZE}`,
  `thisMessageLength >= ${SMALLEST} && thisMessageLength * 2 >= ${ROOM} && sequenceNumber * thisMessageLength <= notationFileLength`,
  "sequenceNumber <= 1 && thisMessageLength == notationFileLength",
  endsAfter("sequenceNumber"),
  endsAfter("(sequenceNumber - 1)"),
];

export const l4 = {
  name: "l4",
  title: "L4 console to pod",
  doc: "How an operator's console talks to BattleTech and Red Planet cockpit pods.",
  endian: "little",
  on: { tcp: [1501], udp: [1501] },
  detect: true,
  roles: { client: "console", server: "pod" },
  enums: {
    clientID: { 0: "NetworkManager", 2: "HostManager", 4: "Application", 5: "Console" },
    applicationState: { 1: "waiting" },
    application: { 1: "BattleTech" },
  },
  header: [
    { name: "clientID", type: "i32", enum: "clientID", doc: "The receiver. Other values are not recorded." },
    { name: "gameID", type: "i32", doc: "0 in every known capture." },
    { name: "fromHost", type: "i32", doc: "Console 1 and pod 0 in the known capture." },
    { name: "timeStamp", type: "u32", volatile: true, doc: "The sender's ticks. Their rate is not recorded." },
    { name: "messageLength", type: "u32", doc: "Bytes from this field to the end." },
    { name: "messageID", type: "i32", doc: "Has a meaning only together with clientID." },
    { name: "messageFlags", type: "u32", flags: { 0: "reliable" } },
  ],
  length: { field: "messageLength", add: 16 },
  // The pod's network buffer is 64 KB.
  where: ["messageLength >= 12", "messageLength <= 65536"],
  typical: [
    "clientID >= 0 && clientID < 256",
    "gameID == 0",
    "fromHost >= 0 && fromHost < 256",
    "messageID >= 0 && messageID < 65536",
    "messageFlags <= 1",
  ],
  messages: [
    {
      // First, because its shape identifies it whatever its IDs are.
      name: "ReceiveEggFile",
      doc: "One chunk of a mission. Its messageID and flags are not recorded, so it is known by its shape.",
      usuallyFrom: "console",
      match: { messageLength: 1024 },
      where: [
        `thisMessageLength > 0 && thisMessageLength <= ${CHUNK_SIZE}`,
        "sequenceNumber >= 0",
        `sequenceNumber * ${CHUNK_SIZE} + thisMessageLength <= notationFileLength`,
      ],
      typical: [
        `thisMessageLength == ${CHUNK_SIZE} || sequenceNumber * ${CHUNK_SIZE} + thisMessageLength == notationFileLength`,
      ],
      usual: { clientID: 0, fromHost: 1 },
      guess: { messageID: 3, messageFlags: 1 },
      fields: [...CHUNK_NUMBERS, { name: "notationData", type: "bytes", size: CHUNK_SIZE }],
      summary: CHUNK_SUMMARY,
    },
    {
      name: "StateQuery",
      doc: "The console's poll, about every 2 s.",
      usuallyFrom: "console",
      match: { clientID: 4, messageID: 3 },
      usual: { fromHost: 1, messageFlags: 0, requestingHost: 1 },
      fields: [{ name: "requestingHost", type: "i32" }],
      summary: "host={requestingHost}",
      response: "StateResponse",
      routine: ["requestingHost"],
    },
    {
      name: "StateResponse",
      doc: "The pod's answer to a poll.",
      usuallyFrom: "pod",
      match: { clientID: 5, messageID: 1 },
      usual: { fromHost: 0, messageFlags: 1, respondingHostID: 0, applicationState: 1, application: 1 },
      fields: [
        { name: "respondingHostID", type: "i32" },
        { name: "applicationState", type: "i32", enum: "applicationState", doc: "Other values are not recorded." },
        { name: "application", type: "i32", enum: "application", doc: "Other values are not recorded." },
      ],
      summary: "host={respondingHostID} state={applicationState} application={application}",
      routine: ["respondingHostID", "applicationState", "application"],
    },
    {
      name: "ReceiveEggFileVariant",
      doc: "Nearly fits ReceiveEggFile. Another release of the console may number, pad or size its chunks otherwise.",
      inferred: true,
      where: [
        `clientID == 0 || ${ROOM} >= ${SMALLEST}`,
        `sequenceNumber >= 0 && thisMessageLength > 0 && thisMessageLength <= ${ROOM}`,
        `notationFileLength >= ${SMALLEST}`,
        NEAR_FITS.join(" || "),
      ],
      typical: [
        `thisMessageLength >= ${SMALLEST} && thisMessageLength <= notationFileLength`,
        // Without these conditions, two polls that are read from one byte too early look like a chunk.
        "gameID == 0 && messageFlags <= 1",
      ],
      fields: [...CHUNK_NUMBERS, { name: "notationData", type: "bytes", size: "rest" }],
      summary: CHUNK_SUMMARY,
    },
  ],
  unknown: {
    identity: ["clientID", "messageID", "messageLength"],
    summary: "client={clientID} id={messageID} flags={messageFlags} length={messageLength} body={body}",
  },
  transfers: [
    {
      name: "egg",
      doc: "A mission, as INI-like text.",
      message: "ReceiveEggFile",
      variant: "ReceiveEggFileVariant",
      offset: "sequenceNumber",
      offsetUnit: CHUNK_SIZE,
      length: "thisMessageLength",
      total: "notationFileLength",
      data: "notationData",
      content: { format: "ini", encoding: "macroman", section: "mission", headline: ["map", "scenario"] },
      acknowledgement: { name: "AcknowledgeEggFile", match: { clientID: 0 }, guess: { messageID: 4, messageFlags: 1 } },
    },
  ],
} as const satisfies ProtocolSchema;
