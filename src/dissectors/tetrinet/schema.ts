import type { FieldSchema, MessageSchema, ProtocolSchema } from "../../schema/types.js";

const WORD = { until: " ", orEnd: true } as const;
const SLOT: FieldSchema = { name: "slot", type: "decimal", size: WORD };
const rest = (name: string, doc?: string): FieldSchema => ({ name, type: "text", size: "rest", doc });

function command(name: string, fields: readonly FieldSchema[], more: Partial<MessageSchema> = {}): MessageSchema {
  return { name, match: { command: name.toLowerCase() }, fields, ...more };
}

export const tetrinet = {
  name: "tetrinet",
  title: "TetriNET",
  doc: "Lines of text, each ended by the byte 0xff.",
  endian: "big",
  on: { tcp: [31457] },
  replaceable: true,
  header: [{ name: "command", type: "text", size: WORD }],
  terminator: 0xff,
  signatures: [
    "playernum",
    "playerjoin",
    "playerleave",
    "team",
    "pline",
    "plineact",
    "winlist",
    "startgame",
    "newgame",
  ].map((word) => `command == "${word}"`),
  messages: [
    command("PlayerNum", [SLOT], { usuallyFrom: "server" }),
    command("PlayerJoin", [SLOT, rest("name")], { usuallyFrom: "server" }),
    command("PlayerLeave", [SLOT], { usuallyFrom: "server" }),
    command("Team", [SLOT, rest("name")]),
    command("Pline", [SLOT, rest("text")], { doc: "A chat line.", summary: "slot {slot}: {text}" }),
    command("PlineAct", [SLOT, rest("text")], { doc: "A chat action.", summary: "slot {slot}: {text}" }),
    command("WinList", [rest("scores")], { usuallyFrom: "server" }),
    command("StartGame", [{ name: "action", type: "decimal", size: WORD, enum: { 0: "stop", 1: "start" } }, SLOT], {
      usuallyFrom: "client",
    }),
    command("NewGame", [rest("settings")], { usuallyFrom: "server" }),
    {
      name: "Field",
      match: { command: "f" },
      fields: [
        SLOT,
        {
          ...rest("cells", "A character from `!` to `/` picks a block; column and row pairs follow, counted from `3`."),
          volatile: true,
        },
      ],
    },
    {
      name: "Login",
      doc: "`tetrisstart NAME 1.13`, scrambled with the server's address and written in hex. It is left scrambled.",
      from: "client",
      where: ["len(command) >= 36 && len(command) % 2 == 0 && packetSize == len(command) + 1"],
      summary: "scrambled {command}",
    },
  ],
  unknown: { field: "arguments", encoding: "latin1", identity: ["command"] },
} as const satisfies ProtocolSchema;
