import type { FieldSchema, MessageSchema, ProtocolSchema } from "../../schema/types.js";

const MAGIC = 1454104972;
const bytes = (...names: string[]): FieldSchema[] => names.map((name) => ({ name, type: "u8" }));
const DIGESTS: readonly FieldSchema[] = [
  { name: "wadDigest", type: "bytes", size: 20, doc: "SHA-1." },
  { name: "patchDigest", type: "bytes", size: 20, doc: "SHA-1." },
];
const FIRST_TIC: FieldSchema = { name: "firstTic", type: "u8", volatile: true, doc: "The low byte of a counter." };
const LATENCY: FieldSchema = { name: "latency", type: "i16" };
const ACK: FieldSchema = { name: "ack", type: "u8", volatile: true };
const ticsOf = (...fields: FieldSchema[]): FieldSchema => ({
  name: "tics",
  type: "struct",
  count: { prefix: "u8" },
  volatile: true,
  fields: [LATENCY, ...fields],
});

/**
 * The server's Start says whether a turn takes one byte or two. A capture that begins later shows it only by which of the
 * two layouts fills the packet, so the second message is marked as inferred.
 */
function gameData({ name, fields = [], ...message }: MessageSchema): MessageSchema[] {
  const withTurnSize = (value: string | number): FieldSchema[] => [{ name: "turnSize", value }, ...fields];
  const common = { ...message, match: { type: 6 }, routine: [] };
  return [
    {
      ...common,
      name,
      where: ["remembered.turnSize != 0 || rest == 0"],
      fields: withTurnSize("remembered.turnSize == 1 ? 1 : 2"),
    },
    {
      ...common,
      name: `${name}LowRes`,
      doc: `The first ${name} with a turn of one byte, in a capture that lacks the server's Start.`,
      inferred: true,
      where: ["remembered.turnSize == 0", "rest == 0"],
      fields: withTurnSize(1),
      remember: { turnSize: 1 },
    },
  ];
}

const START: readonly FieldSchema[] = [
  ...bytes("ticDup", "extraTics", "deathmatch", "noMonsters", "fast", "respawn", "episode", "map"),
  { name: "skill", type: "i8" },
  ...bytes("gameVersion", "lowResTurn", "newSync"),
  { name: "timeLimit", type: "u32" },
  { name: "loadGame", type: "i8" },
  { name: "random", type: "u8", volatile: true },
  { name: "playerCount", type: "u8" },
  { name: "ownPlayer", type: "i8" },
  { name: "classes", type: "u8", count: "playerCount", volatile: true, doc: "Junk in Doom." },
];
const START_SUMMARY = "episode={episode} map={map} skill={skill} deathmatch={deathmatch} players={playerCount}";

export const chocolateDoom = {
  name: "chocolate_doom",
  title: "Chocolate Doom",
  doc: "Chocolate Doom 3, and its Heretic, Hexen and Strife.",
  endian: "big",
  on: { udp: [2342] },
  detect: true,
  signatures: [`word == 0 && u32(2) == ${MAGIC}`],
  replaceable: true,
  types: {
    str: { type: "text", size: { until: 0 }, encoding: "utf8" },
    diff: [
      { name: "mask", type: "u8", hex: true, doc: "Which of the fields follow." },
      { name: "forward", type: "i8", when: "mask & 1" },
      { name: "side", type: "i8", when: "mask & 2" },
      {
        switch: "turnSize",
        cases: {
          1: [{ name: "turn", type: "i8", when: "mask & 4", doc: "As one byte, it counts in units of 256." }],
          default: [{ name: "turn", type: "i16", when: "mask & 4" }],
        },
      },
      { name: "degrees", value: "turn * (turnSize == 1 ? 256 : 1) * 360.0 / 65536", when: "mask & 4" },
      { name: "buttons", type: "u8", hex: true, when: "mask & 8" },
      { name: "consistency", type: "u8", when: "mask & 16" },
      { name: "chatCharacter", type: "u8", when: "mask & 32" },
      { name: "look", type: "u8", when: "mask & 64", doc: "Heretic and Hexen." },
      { name: "artifact", type: "u8", when: "mask & 64" },
      { name: "moreButtons", type: "u8", hex: true, when: "mask & 128", doc: "Strife." },
      { name: "inventory", type: "u16", when: "mask & 128" },
    ],
  },
  header: [
    {
      name: "word",
      type: "u16",
      hex: true,
      bits: [
        { name: "reliable", mask: 0x8000 },
        { name: "type", mask: 0x7fff },
      ],
    },
    { name: "sequence", type: "u8", when: "reliable", volatile: true },
  ],
  messages: [
    {
      name: "ClientSyn",
      match: { type: 0 },
      from: "client",
      usual: { magic: MAGIC },
      fields: [
        { name: "magic", type: "u32" },
        { name: "version", type: "str" },
        { name: "protocols", type: "str", count: { prefix: "u8" } },
        ...bytes("mode", "mission", "lowResTurn", "drone", "maxPlayers", "freedoom"),
        ...DIGESTS,
        { name: "class", type: "u8", volatile: true, doc: "Junk in Doom." },
        { name: "name", type: "str" },
      ],
      summary: "name={name} version={version}",
    },
    {
      name: "ServerSyn",
      match: { type: 0 },
      from: "server",
      usual: { reliable: 1 },
      fields: [
        { name: "version", type: "str" },
        { name: "protocol", type: "str" },
      ],
    },
    {
      name: "Rejected",
      match: { type: 2 },
      usuallyFrom: "server",
      fields: [{ name: "text", type: "str" }],
      summary: "{text}",
    },
    { name: "KeepAlive", match: { type: 3 }, routine: [] },
    {
      name: "Waiting",
      match: { type: 4 },
      usuallyFrom: "server",
      fields: [
        ...bytes("playerCount", "drones", "ready", "maxPlayers", "isController"),
        { name: "ownPlayer", type: "i8" },
        {
          name: "players",
          type: "struct",
          count: "playerCount",
          fields: [
            { name: "name", type: "str" },
            { name: "address", type: "str", volatile: true },
          ],
        },
        ...DIGESTS,
        { name: "freedoom", type: "u8" },
      ],
      summary: "players={players.name} ready={ready} max={maxPlayers}",
      routine: ["playerCount", "ready"],
    },
    {
      name: "ClientStart",
      match: { type: 5 },
      from: "client",
      usual: { reliable: 1 },
      fields: START,
      summary: START_SUMMARY,
    },
    {
      name: "ServerStart",
      match: { type: 5 },
      from: "server",
      usual: { reliable: 1 },
      fields: START,
      summary: START_SUMMARY,
      remember: { turnSize: "lowResTurn ? 1 : 2" },
    },
    ...gameData({
      name: "ClientTics",
      from: "client",
      fields: [ACK, FIRST_TIC, ticsOf({ name: "diff", type: "diff" })],
      summary: "first={firstTic} count={tics} ack={ack}",
    }),
    ...gameData({
      name: "ServerTics",
      from: "server",
      fields: [
        FIRST_TIC,
        ticsOf(
          { name: "playerMask", type: "u8", hex: true },
          { name: "diffs", type: "diff", count: "bitCount(playerMask)" },
        ),
      ],
      summary: "first={firstTic} count={tics}",
    }),
    { name: "TicsAck", match: { type: 7 }, fields: [ACK], routine: [] },
    { name: "Disconnect", match: { type: 8 } },
    { name: "DisconnectAck", match: { type: 9 } },
    { name: "ReliableAck", match: { type: 10 }, fields: [{ name: "next", type: "u8", volatile: true }] },
    {
      name: "Resend",
      match: { type: 11 },
      fields: [
        { name: "resendFrom", type: "u32" },
        { name: "count", type: "u8" },
      ],
      asksResend: true,
    },
    {
      name: "ConsoleMessage",
      match: { type: 12 },
      usuallyFrom: "server",
      usual: { reliable: 1 },
      fields: [{ name: "text", type: "str" }],
      summary: "{text}",
    },
    { name: "ClientLaunch", match: { type: 15 }, from: "client", usual: { reliable: 1 } },
    { name: "ServerLaunch", match: { type: 15 }, from: "server", usual: { reliable: 1 }, fields: bytes("playerCount") },
  ],
  unknown: { identity: ["type"] },
  connection: { request: "ClientSyn", accept: "ServerSyn", close: ["Disconnect", "Rejected"] },
  sequence: { number: "sequence", when: "reliable", ack: { message: "ReliableAck", next: "next" } },
} as const satisfies ProtocolSchema;
