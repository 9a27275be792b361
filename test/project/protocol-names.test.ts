import { readdirSync, readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { BUILT_IN_SCHEMAS } from "../../src/dissectors/protocols.js";

/** A game's own folder, view and commands, and the lists that gather those. */
const MAY_NAME_ANY = [
  /^src\/dissectors\//,
  /^viewer\/games\//,
  /^src\/cli\/commands\/(egg|pod|console|relay|join)\b/,
  /^src\/cli\/text-files\.ts$/,
];
/** IPX is also a kind of frame, and a protocol that Wireshark has itself. */
const MAY_NAME_IPX = [
  /^src\/net\//,
  /^src\/engine\/(capture-decoder|frame-log)\.ts$/,
  /^src\/analysis\/coverage\//,
  /stock_ipx\.lua$/,
];

/** Without comments, and without the examples and option texts that a command's help shows. */
function codeOf(file) {
  const text = readFileSync(file, "utf8");
  if (file.endsWith(".lua")) return text.replace(/--.*/g, "");
  const { code } = transformSync(text, {
    loader: file.endsWith("x") ? "tsx" : "ts",
    minifyWhitespace: true,
    legalComments: "none",
  });
  return code.replace(/(\.example\(|describe:)(("(\\.|[^"])*"|'(\\.|[^'])*'),?)+/g, "");
}

test("no code names a protocol outside that protocol's own places", () => {
  const files = ["src", "viewer", "wireshark-lua-gen"]
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name.replaceAll("\\", "/")}`),
    )
    .filter(
      (file) =>
        /\.(tsx?|lua)$/.test(file) && !file.endsWith(".d.ts") && !MAY_NAME_ANY.some((place) => place.test(file)),
    );
  const namings = files.flatMap((file) => {
    const code = codeOf(file);
    const names = BUILT_IN_SCHEMAS.map(({ name }) => name).filter((name) =>
      new RegExp(`\\b${name}\\b`, "i").test(code),
    );
    return names
      .filter((name) => name !== "ipx" || !MAY_NAME_IPX.some((place) => place.test(file)))
      .map((name) => `${file}: ${name}`);
  });
  expect(files.length).toBeGreaterThan(200);
  expect(namings).toEqual([]);
});
