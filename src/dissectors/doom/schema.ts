import type { FieldSchema, ProtocolSchema } from "../../schema/types.js";

const WORD: FieldSchema = {
  name: "word",
  type: "u32",
  hex: true,
  volatile: true,
  bits: [
    {
      name: "checksum",
      mask: 0x0fffffff,
      hex: true,
      checksum: { algorithm: "weighted32", seed: 0x1234567, from: "here + 4", to: "packetSize - 4", none: 0 },
      doc: "The Linux port sends 0.",
    },
    { name: "kill", mask: 0x10000000 },
    { name: "setup", mask: 0x20000000 },
    { name: "resend", mask: 0x40000000 },
    { name: "exit", mask: 0x80000000 },
  ],
};

const TICS: readonly FieldSchema[] = [
  WORD,
  { name: "resendFrom", type: "u8", volatile: true, doc: "Means something only with the resend bit." },
  { name: "firstTic", type: "u8", volatile: true, doc: "The low byte of a counter." },
  {
    name: "sender",
    type: "u8",
    bits: [
      { name: "player", mask: 0x7f },
      { name: "isDrone", mask: 0x80 },
    ],
  },
  { name: "count", type: "u8", volatile: true },
  { name: "tics", type: "tic", count: "count", volatile: true },
];

export const doom = {
  name: "doom",
  title: "Doom over IPX",
  doc: "The DOS game's IPXSETUP driver, and the game's own packets inside it.",
  endian: "little",
  on: { ipx: [0x869c, 0x869b] },
  detect: true,
  // Tics with a checksum, which must then be right.
  signatures: ["sequence >= 0 && u32(4) & 0x0fffffff != 0 && u8(11) > 0 && packetSize == 16 + 8 * u8(11)"],
  replaceable: true,
  types: {
    tic: [
      { name: "forward", type: "i8" },
      { name: "side", type: "i8" },
      { name: "turn", type: "i16", doc: "65,536 is a full turn to the left." },
      { name: "consistency", type: "i16" },
      { name: "chatCharacter", type: "u8" },
      { name: "buttons", type: "u8", hex: true },
    ],
  },
  header: [
    { name: "sequence", type: "i32", volatile: true, doc: "Counts the sender's packets; -1 during the search." },
  ],
  trailer: [{ type: "padding", size: 4 }],
  messages: [
    {
      name: "NodeSearch",
      doc: "Broadcast until all players have been found.",
      match: { sequence: -1 },
      fields: [
        { name: "gameID", type: "i16" },
        { name: "drone", type: "i16" },
        { name: "nodesFound", type: "i16" },
        { name: "nodesWanted", type: "i16" },
      ],
      summary: "found {nodesFound} of {nodesWanted} nodes",
      routine: ["nodesFound", "nodesWanted"],
    },
    {
      name: "GameSetup",
      match: { setup: 1 },
      fields: [
        WORD,
        {
          name: "options",
          type: "u8",
          hex: true,
          bits: [
            { name: "skill", mask: 0x0f },
            { name: "respawn", mask: 0x10 },
            { name: "noMonsters", mask: 0x20 },
            { name: "deathmatch", mask: 0xc0 },
          ],
        },
        {
          name: "level",
          type: "u8",
          hex: true,
          bits: [
            { name: "map", mask: 0x3f },
            { name: "episode", mask: 0xc0 },
          ],
        },
        { name: "gameVersion", type: "u8" },
        { name: "count", type: "u8", doc: "0." },
      ],
      summary: "episode={episode} map={map} skill={skill} deathmatch={deathmatch} version={gameVersion}",
      routine: ["options", "level"],
    },
    {
      name: "Exit",
      doc: "The player leaves.",
      match: { exit: 1 },
      fields: TICS,
      summary: "player={player}",
      routine: [],
    },
    { name: "Kill", doc: "Ends the game with an error.", match: { kill: 1 }, fields: TICS, summary: "player={player}" },
    {
      name: "ResendRequest",
      doc: "Tics, from a player who has missed some.",
      match: { resend: 1 },
      fields: TICS,
      summary: "player={player} wants tic {resendFrom}; first={firstTic} count={count}",
      asksResend: true,
    },
    {
      name: "Tics",
      match: { setup: 0 },
      fields: TICS,
      summary:
        "player={player} first={firstTic} count={count} forward={tics.forward} side={tics.side} turn={tics.turn}",
      routine: [],
    },
  ],
} as const satisfies ProtocolSchema;
