import type { ProtocolSchema } from "../../schema/types.js";

const [MAP_WIDTH, MAP_HEIGHT] = [96, 64];
const X = { name: "x", type: "u8" } as const;
const Y = { name: "y", type: "u8" } as const;

export const thor = {
  name: "thor",
  title: "Thor",
  doc: "A four-player DOS game on netchan. Channel 0 is reliable, and channel 1 is not.",
  endian: "big",
  on: { netchan: [0, 1] },
  roles: { client: "client", server: "host" },
  quitsSilently: true,
  enums: {
    direction: {
      0: "north",
      1: "northeast",
      2: "east",
      3: "southeast",
      4: "south",
      5: "southwest",
      6: "west",
      7: "northwest",
      15: "none",
    },
  },
  header: [
    { name: "type", type: "u8", enum: { 1: "Welcome", 2: "Map", 3: "MapEnd", 4: "Chat", 5: "Input", 6: "State" } },
  ],
  messages: [
    {
      name: "Welcome",
      usuallyFrom: "host",
      match: { type: 1 },
      fields: [{ name: "player", type: "i8", enum: { [-1]: "full" } }],
    },
    {
      name: "Map",
      usuallyFrom: "host",
      match: { type: 2 },
      fields: [
        { name: "offset", type: "u16" },
        { name: "length", type: "u16" },
        { name: "tiles", type: "bytes", size: "length", volatile: true, doc: "0 wall, 1 floor, 2 exit, 3 treasure." },
      ],
      summary: "tiles={length} offset={offset}",
    },
    { name: "MapEnd", usuallyFrom: "host", match: { type: 3 } },
    {
      name: "Chat",
      doc: "Both ways; the host repeats a line to every client.",
      match: { type: 4 },
      fields: [
        { name: "player", type: "u8" },
        { name: "length", type: "u8" },
        { name: "text", type: "text", size: "length", encoding: "cp437" },
      ],
      summary: "player {player}: {text}",
    },
    {
      name: "Input",
      usuallyFrom: "client",
      match: { type: 5 },
      fields: [
        {
          name: "input",
          type: "u8",
          hex: true,
          volatile: true,
          bits: [
            { name: "move", mask: 0x0f, enum: "direction" },
            { name: "fire", mask: 0xf0, enum: "direction" },
          ],
        },
      ],
      summary: "move={move} fire={fire}",
      routine: [],
    },
    {
      name: "State",
      usuallyFrom: "host",
      doc: "The tick is nominally 8 Hz; the 55 ms DOS clock makes about 6 Hz healthy.",
      match: { type: 6 },
      fields: [
        { name: "tick", type: "u16", volatile: true },
        {
          name: "players",
          type: "struct",
          count: 4,
          volatile: true,
          fields: [
            { name: "alive", type: "u8" },
            X,
            Y,
            { name: "facing", type: "u8", enum: "direction" },
            { name: "hp", type: "u8" },
            { name: "score", type: "u16" },
          ],
        },
        { name: "creatureCount", type: "u8", volatile: true },
        {
          name: "creatures",
          type: "struct",
          count: "creatureCount",
          volatile: true,
          fields: [X, Y, { name: "kind", type: "u8" }],
        },
        { name: "shotCount", type: "u8", volatile: true },
        {
          name: "shots",
          type: "struct",
          count: "shotCount",
          volatile: true,
          fields: [X, Y, { name: "direction", type: "u8", enum: "direction" }],
        },
      ],
      summary: "tick={tick} hp={players.hp} score={players.score} creatures={creatureCount} shots={shotCount}",
      routine: ["players.alive", "players.score"],
    },
  ],
  unknown: { identity: ["type"], malformed: true },
  transfers: [
    {
      name: "map",
      doc: `${MAP_WIDTH} x ${MAP_HEIGHT} tiles, row by row.`,
      message: "Map",
      offset: "offset",
      length: "length",
      total: MAP_WIDTH * MAP_HEIGHT,
      data: "tiles",
      chunkSize: 512,
      content: { format: "grid", width: MAP_WIDTH, colors: ["#2b2f3a", "#d9d2c0", "#1f9d55", "#e8a013"] },
    },
  ],
} as const satisfies ProtocolSchema;
