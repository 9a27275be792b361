import { expect, onTestFinished, test, vi } from "vitest";
import { Timestamp } from "../../src/capture/frame.js";
import { written } from "../../src/output/byte-writer.js";
import { timeColumn } from "../../src/output/time-column.js";
import { podwire } from "../support/cli.js";

/** A second before and after Chicago's clocks go forward, and then a step back. */
const CHANGE = Date.parse("2027-03-14T08:00:00Z") / 1000;
const TIMES = [
  new Timestamp(CHANGE - 1, 999_999_999),
  new Timestamp(CHANGE + 1, 500),
  new Timestamp(CHANGE - 3, 0),
  null,
];

test.each([
  ["u", "07:59:59.999999", "08:00:01.000000", "07:59:57.000000", "--:--:--.------"],
  ["a", "01:59:59.999999", "03:00:01.000000", "01:59:57.000000", "--:--:--.------"],
  [
    "ad",
    "2027-03-14 01:59:59.999999",
    "2027-03-14 03:00:01.000000",
    "2027-03-14 01:59:57.000000",
    "---------- --:--:--.------",
  ],
  ["r", "1.499999", "2.500000", "-1.500000", "-"],
  ["d", "0.000000", "1.000000", "-4.000000", "-"],
  ["e", `${CHANGE - 1}.999999`, `${CHANGE + 1}.000000`, `${CHANGE - 3}.000000`, "-"],
] as const)("-t %s", (format, ...shown) => {
  vi.stubEnv("TZ", "America/Chicago");
  onTestFinished(() => void vi.unstubAllEnvs());
  const column = timeColumn(format, () => new Timestamp(CHANGE - 2, 5e8));
  const texts = TIMES.map((time) => written((out) => column(out, time)));
  expect(texts.map((text) => text.trimStart())).toEqual(shown);
  expect(new Set(texts.map(({ length }) => length)).size).toBe(1);
});

test.each(["utc", "local", "relative", "ud", "ad", "e"])(
  "a time copied from -t %s works in --from and --to",
  (format) => {
    const decode = (...words: string[]) =>
      podwire(["decode", "captures/l4/mission.pcapng", "-t", format, ...words], { env: { TZ: "Asia/Kolkata" } }).lines;
    const lines = decode().slice(3, 6);
    const [from, , to] = lines.map((line) => line.slice(0, line.indexOf(".") + 7).trim());
    expect(decode("--from", from, "--to", to)).toEqual(lines);
  },
);
