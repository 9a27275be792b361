import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const FOLDERS = [...readFileSync("docs/architecture.md", "utf8").matchAll(/^\| `([\w/-]+\/)`/gm)].map((row) => row[1]);

function importsOf(folder) {
  return readdirSync(folder, { recursive: true })
    .map((name) => folder + name.replaceAll("\\", "/"))
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) => ({
        file,
        target: name.startsWith(".") ? posix.join(posix.dirname(file), name) : name,
      })),
    );
}

test("the architecture page lists every source folder", () => {
  const folders = readdirSync("src").flatMap((name) => (name.includes(".") ? [] : `src/${name}/`));
  expect(FOLDERS).toEqual(expect.arrayContaining(folders));
});

test.each(FOLDERS)("%s imports only from the folders before it", (folder) => {
  const later = FOLDERS.slice(FOLDERS.indexOf(folder) + 1);
  expect(importsOf(folder).filter(({ target }) => later.some((each) => target.startsWith(each)))).toEqual([]);
});

test("from capture to dissectors, nothing of Node's is imported", () => {
  const portable = FOLDERS.slice(0, FOLDERS.indexOf("src/dissectors/") + 1);
  expect(portable.flatMap(importsOf).filter(({ target }) => target.startsWith("node:"))).toEqual([]);
});
