import { GAMES, PROFILES, type Profile } from "./captures.js";
import {
  type Check,
  hasEveryEgg,
  hasEveryMessage,
  keepsEveryMessage,
  keepsOnly,
  NAMES,
  prints,
  printsCountOf,
  showsEveryMessage,
  summarisesEveryMessage,
  writesAPage,
} from "./checks.js";

const PODWIRE = "node dist/cli/podwire.cjs";
const EGG = "captures/l4/eggs/cavern.egg";
/** Up to here a run is all start-up. */
const SMALL = 1000;
/** Past this, tshark needs gigabytes. */
const TSHARK_FRAMES = 2_000_000;

type CommandLine = (path: string, folder: string) => string;

export const PEERS = {
  // Without TZ, glibc looks at /etc/localtime for every line, which takes more than half of tcpdump's time.
  tcpdump: (path) => `TZ=UTC tcpdump -nr ${path}`,
  "gzip, tcpdump": (path) => `gzip -dc ${path}.gz | TZ=UTC tcpdump -nr -`,
  "cat, tcpdump": (path) => `cat ${path} | TZ=UTC tcpdump -nr -`,
  tcpflow: (path, folder) => `tcpflow -r ${path} -o ${folder}`,
  tshark: (path) => `tshark -nr ${path}`,
  "tshark -w": (path, folder) => `tshark -nr ${path} -Y "tcp.port == 1501" -w ${folder}/cut.pcapng`,
  "tshark -V": (path) => `tshark -Vnr ${path}`,
  "tshark, baseline": (path) => `tshark -nr ${path} -X lua_script:../shared/tools/baseline-l4.lua`,
  "pcap-parser": (path) =>
    `node -e 'let n = 0; require("pcap-parser").parse(process.argv[1]).on("packet", () => n++)' ${path}.pcap`,
  "empty Node": () => "node -e 0",
} satisfies Record<string, CommandLine>;

export interface Job {
  readonly name: string;
  readonly command: CommandLine;
  readonly peers: readonly (keyof typeof PEERS)[];
  readonly check: Check;
  readonly profiles?: readonly Profile[];
  readonly maxFrames?: number;
  /** Makes the other form of the capture that the job reads. */
  readonly prepare?: CommandLine;
}

const MAIN: readonly Profile[] = ["polls", "eggs", "thor"];
const ALL_BUT_GAMES = PROFILES.slice(0, -GAMES.length);
const inTimeline = hasEveryMessage(` ${NAMES} `);

function podwire(name: string, check: Check, more: Partial<Job> = {}, options = ""): Job {
  const [command, ...words] = name.split(" ");
  return {
    name,
    command: (path) => [PODWIRE, command, path, ...words, options].join(" ").trim(),
    peers: ["tcpdump"],
    check,
    ...more,
  };
}

function libraryLoop(path: string, options: string, condition: string): string {
  const loop = `for await (const event of readCapture(process.argv[1], ${options})) if (${condition}) n++;`;
  return `node --input-type=module -e 'import { readCapture } from "podwire"; const names = /^${NAMES}$/; let n = 0; ${loop} console.log(n)' ${path}`;
}

const BESIDE_TSHARK: Partial<Job> = { peers: ["tshark"], profiles: ["polls", "thor"], maxFrames: TSHARK_FRAMES };
const NO_CAPTURE: Partial<Job> = { peers: ["empty Node"], profiles: ["polls"], maxFrames: SMALL };

const JOBS: readonly Job[] = [
  podwire("decode", inTimeline),
  podwire("decode", showsEveryMessage, { profiles: GAMES }),
  podwire("decode --format json", hasEveryMessage(`"message":"${NAMES}"`)),
  podwire("decode --format csv", hasEveryMessage(`,${NAMES},`), { profiles: MAIN }),
  podwire("decode -Y", keepsOnly(" (StateResponse|Chat) "), { profiles: MAIN }, "'l4.applicationState || thor.text'"),
  podwire("decode --schema", inTimeline, { profiles: ["polls"] }, "docs/examples/telemetry.yaml"),
  podwire("decode --schema", showsEveryMessage, { profiles: ["doom"] }, "docs/examples/game.yaml"),
  {
    name: "decode, gzip",
    prepare: (path) => `gzip -1fk ${path}`,
    command: (path) => `${PODWIRE} decode ${path}.gz`,
    peers: ["gzip, tcpdump"],
    check: inTimeline,
    profiles: MAIN,
  },
  {
    name: "decode, from a pipe",
    command: (path) => `cat ${path} | ${PODWIRE} decode -`,
    peers: ["cat, tcpdump"],
    check: inTimeline,
    profiles: MAIN,
  },
  // For its memory: the reader starts late, and then takes 512 bytes at a time.
  podwire("decode, into a slow pipe", inTimeline, {
    command: (path) => `${PODWIRE} decode ${path} | (sleep 2; dd status=none)`,
    peers: [],
    profiles: ["polls"],
  }),
  podwire("check", prints(/No problems found/)),
  podwire("summary", summarisesEveryMessage, { profiles: MAIN }),
  {
    name: "extract",
    command: (path, folder) => `${PODWIRE} extract ${path} -o ${folder}`,
    peers: ["tcpflow"],
    check: hasEveryEgg,
    profiles: ["polls", "eggs", "connections", "unrelated", "reordered"],
  },
  {
    name: "library",
    command: (path) => libraryLoop(path, "{}", 'event.kind === "message" && names.test(event.message)'),
    peers: ["tcpdump"],
    check: printsCountOf("messages"),
    profiles: MAIN,
  },
  {
    name: "library, frames",
    prepare: (path) => `editcap -F pcap ${path} ${path}.pcap`,
    command: (path) => libraryLoop(`${path}.pcap`, "{ frames: true }", 'event.kind === "frame"'),
    peers: ["pcap-parser"],
    check: printsCountOf("frames"),
    profiles: ["polls"],
  },
  podwire("decode -V", hasEveryMessage(`^[0-9].* ${NAMES} `), {
    ...BESIDE_TSHARK,
    peers: ["tshark -V"],
    maxFrames: 400_000,
  }),
  podwire("discover", prints(/unknown|samples/), BESIDE_TSHARK),
  podwire("compare", prints(/No differences/i), {
    ...BESIDE_TSHARK,
    command: (path) => `${PODWIRE} compare ${path} ${path}`,
  }),
  podwire("cut", keepsEveryMessage, {
    ...BESIDE_TSHARK,
    peers: ["tshark -w"],
    profiles: ["polls", "unrelated"],
    command: (path, folder) => `${PODWIRE} cut ${path} -o ${folder}/cut.pcapng`,
  }),
  podwire("report", writesAPage, {
    ...BESIDE_TSHARK,
    maxFrames: 400_000,
    command: (path, folder) => `${PODWIRE} report ${path} -o ${folder}/report.html`,
  }),
  {
    name: "plugin",
    command: (path) => `${PEERS.tshark(path)} -X lua_script:wireshark/podwire.lua`,
    peers: ["tshark, baseline"],
    check: prints(/StateResponse/),
    profiles: ["polls"],
    // The baseline takes a quarter of an hour and more on 2 million frames.
    maxFrames: 400_000,
  },
  podwire("egg show", prints(/cavern/), { ...NO_CAPTURE, command: () => `${PODWIRE} egg show ${EGG}` }),
  podwire("schema show", prints(/StateQuery/), { ...NO_CAPTURE, command: () => `${PODWIRE} schema show` }),
  podwire("lua", prints(/StateQuery/), { ...NO_CAPTURE, command: () => `${PODWIRE} lua` }),
];

/** A small capture is also timed beside tshark, which is what users would open it with. */
export function jobsFor(profile: Profile, frames: number): Job[] {
  return JOBS.filter(
    ({ profiles = ALL_BUT_GAMES, maxFrames = frames }) => profiles.includes(profile) && frames <= maxFrames,
  ).map((job) => (frames <= SMALL && /^tcp/.test(job.peers[0]) ? { ...job, peers: [...job.peers, "tshark"] } : job));
}
