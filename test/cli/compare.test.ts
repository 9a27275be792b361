import { expect, test } from "vitest";
import { podwire, scratchFile } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { Wire } from "../support/l4.js";

const compare = (a: string, b: string) =>
  podwire([
    "compare",
    ...[a, b].map((name) => (name.endsWith("pcapng") ? name : `captures/${name}.pcapng`)),
    "--format",
    "json",
  ]);

test("names the four fields of the wrong stand-in, whichever side it is on", () => {
  const run = compare("l4/mission", "l4/wrong-stand-in");
  expect(run.status).toBe(1);
  const fields = (rows: { field?: string }[]) => rows.flatMap(({ field }) => field ?? []);
  expect(fields(run.json())).toEqual(["clientID", "messageFlags", "respondingHostID", "applicationState"]);
  expect(run.json()).toContainEqual(
    expect.objectContaining({ message: "ReceiveEggFile", role: "console", only: "first", count: 8 }),
  );
  expect(fields(compare("l4/wrong-stand-in", "l4/mission").json())).toEqual(fields(run.json()));
});

test.each([
  ["l4/mission", "l4/keepalive-wrap"],
  ["netchan/two-players-client", "netchan/two-players-relay"],
])("%s and %s do not differ", (a, b) => {
  expect(compare(a, b)).toMatchObject({ status: 0, stdout: "" });
});

test("addresses, ports, poll counts and a missed handshake do not matter", () => {
  const [a, b] = [new Wire(), new Wire({ pod: "10.0.0.2", podPort: 51111, consolePort: 2000 })];
  const files = [
    [...a.open(), ...a.poll()],
    [...b.poll(), ...b.poll(), ...b.close()],
  ].map((frames) => scratchFile("c.pcapng", pcapngFile(frames)));
  expect(compare(files[0], files[1])).toMatchObject({ status: 0, stdout: "" });
});
