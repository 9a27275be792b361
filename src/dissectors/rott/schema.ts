import type { FieldSchema, MessageSchema, ProtocolSchema } from "../../schema/types.js";

const padding = (size: number): FieldSchema => ({ type: "padding", size });
const TIME: FieldSchema = { name: "time", type: "i32", volatile: true, doc: "In tics." };
const SYNC: readonly FieldSchema[] = [
  padding(3),
  { name: "phase", type: "i32" },
  { name: "clock", type: "i32", volatile: true },
  { name: "delta", type: "i32", volatile: true },
  { name: "data", type: "bytes", size: 32, volatile: true },
];

function gameMessage(type: number, message: MessageSchema): MessageSchema {
  const crc: FieldSchema = { name: "crc", type: "u16", hex: true, when: "rest == 2", volatile: true };
  return { ...message, match: { type }, fields: [...(message.fields ?? []), crc] };
}

export const rott = {
  name: "rott",
  title: "Rise of the Triad over IPX",
  doc:
    "The layouts are fitted to a capture of version 12. The published source has no `extraWord`, and a `crc` after each " +
    "game message, which podwire shows but does not verify. It also has more types than are listed here.",
  endian: "little",
  on: { ipx: [0x882a, 0xabcd] },
  detect: true,
  signatures: ["sequence == -1 && packetSize == 20 && u16(4) == 0 && u16(6) <= 1 && u16(10) >= 1 && u16(10) <= 6"],
  replaceable: true,
  types: {
    player: [
      { name: "character", type: "u8" },
      { name: "colour", type: "u8" },
      { name: "name", type: "text", size: 9, encoding: "cp437" },
    ],
  },
  header: [
    { name: "sequence", type: "i32", volatile: true, doc: "Counts the sender's packets; -1 during the setup." },
    { name: "type", type: "u8", when: "sequence != -1" },
  ],
  trailer: [padding(4)],
  messages: [
    {
      name: "Setup",
      match: { sequence: -1 },
      fields: [
        { name: "extraWord", type: "i16", when: "rest >= 12", doc: "Its meaning is not known; 0 so far." },
        { name: "client", type: "i16" },
        { name: "playerNumber", type: "i16" },
        {
          name: "command",
          type: "i16",
          enum: { 1: "FindClient", 2: "HereIAm", 3: "YouAre", 4: "IAm", 5: "AllDone", 6: "Info" },
        },
        { name: "extra", type: "i16", doc: "Often two separate bytes." },
        { name: "playerCount", type: "i16" },
      ],
      usual: { extraWord: 0 },
      summary: "{command} client={client} player={playerNumber} players={playerCount}",
      routine: ["command", "playerNumber"],
    },
    gameMessage(1, {
      name: "Delta",
      fields: [
        padding(3),
        TIME,
        { name: "momentumX", type: "i16", volatile: true },
        { name: "momentumY", type: "i16", volatile: true },
        { name: "turn", type: "u16", volatile: true },
        { name: "buttons", type: "u16", hex: true, volatile: true },
      ],
      summary: "time={time} x={momentumX} y={momentumY} turn={turn} buttons={buttons}",
      routine: [],
    }),
    gameMessage(2, {
      name: "Request",
      doc: "Asks for tics that were lost.",
      fields: [padding(3), { ...TIME, volatile: false }, { name: "packets", type: "u8" }, padding(3)],
      summary: "time={time} packets={packets}",
      routine: ["time"],
      asksResend: true,
    }),
    gameMessage(7, { name: "Sync", fields: SYNC, summary: "phase={phase} clock={clock} delta={delta}" }),
    gameMessage(13, { name: "Start", fields: SYNC, summary: "phase={phase} clock={clock} delta={delta}" }),
    gameMessage(15, {
      name: "PlayerDescription",
      fields: [
        { name: "player", type: "u8" },
        { name: "violence", type: "u8" },
        { name: "product", type: "u8" },
        { name: "version", type: "u32" },
        { name: "description", type: "player" },
        padding(1),
      ],
      summary: "player={player} name={description.name} character={description.character} version={version}",
    }),
    gameMessage(16, { name: "GamePlay", fields: [padding(19)], summary: "" }),
    gameMessage(17, {
      name: "GameMaster",
      fields: [
        { name: "level", type: "u8" },
        { name: "mapCRC", type: "u16", hex: true },
        { name: "violence", type: "u8" },
        { name: "product", type: "u8" },
        { name: "mode", type: "u8" },
        padding(1),
        { name: "version", type: "u32" },
        { name: "teamPlay", type: "u8" },
        padding(3),
        { name: "powerUpTimes", type: "i32", count: 16 },
        { name: "options", type: "u32", count: 13 },
        { name: "signedOptions", type: "i32", count: 2 },
        { name: "lastOptions", type: "u32", count: 2 },
        { name: "file", type: "text", size: 20, encoding: "cp437" },
        { name: "seed", type: "i32", volatile: true },
        { name: "gibs", type: "u8" },
        { name: "players", type: "player", count: 11 },
        padding(2),
      ],
      summary: "file={file} level={level} mode={mode} version={version}",
    }),
    gameMessage(18, { name: "GameAck", fields: [{ name: "player", type: "u8" }] }),
    gameMessage(25, { name: "DeltaNull", doc: "A tic without input.", fields: [padding(3), TIME], routine: [] }),
  ],
  unknown: { identity: ["type"] },
} as const satisfies ProtocolSchema;
