// podwire.yaml in the working folder names the schemas and the roster, so that no command line has to.
import { existsSync } from "node:fs";
import type { Node } from "yaml";
import { isSameFile } from "./paths.js";
import { UsageError } from "./status.js";
import { readSmallFile } from "./text-files.js";

const PROJECT_FILE = "podwire.yaml";
const MAX_SIZE = 1 << 20;
const EXAMPLE = "write schemas: [mine.yaml] or roster: Console.ini";

export const projectOption = {
  project: { type: "boolean", describe: `With --no-project, ${PROJECT_FILE} is not read` },
} as const;

interface Project {
  readonly schemas: string[];
  roster?: string;
}

async function readProject(): Promise<Project> {
  const { isMap, isScalar, isSeq, LineCounter, parseDocument } = await import("yaml");
  const lineCounter = new LineCounter();
  const { decodeTextFile } = await import("../input/text-file.js");
  const text = decodeTextFile(readSmallFile(PROJECT_FILE, MAX_SIZE));
  // In the failsafe schema every value is text, as a file's name is.
  const { contents, errors } = parseDocument(text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " "), {
    lineCounter,
    prettyErrors: false,
    schema: "failsafe",
  });
  const problem = (offset: number, cause: string): UsageError =>
    new UsageError(`${PROJECT_FILE}:${lineCounter.linePos(offset).line}: ${cause}`);
  const pathsIn = (node: Node | null): string[] =>
    (isSeq<Node>(node) ? node.items : node ? [node] : []).flatMap((item) => {
      const offset = item.range?.[0] ?? 0;
      if (!isScalar(item)) throw problem(offset, "a file's name is expected here");
      // A folder that is shared between systems keeps working.
      const path = String(item.value).replaceAll("\\", process.platform === "win32" ? "\\" : "/");
      if (path && !existsSync(path)) throw problem(offset, `${path}: no such file`);
      return path ? [path] : [];
    });

  const [error] = errors;
  if (error) {
    const advice = error.code === "BAD_DQ_ESCAPE" ? "; write a Windows path without double quotes" : `; ${EXAMPLE}`;
    throw problem(error.pos[0], error.message + advice);
  }
  const project: Project = { schemas: [] };
  if (contents === null || (isScalar(contents) && !contents.value)) return project;
  if (!isMap<Node, Node | null>(contents)) throw problem(contents.range[0], EXAMPLE);
  if (contents.has("protocols"))
    throw problem(0, `this is a schema; give it another name, and in ${PROJECT_FILE} ${EXAMPLE}`);
  for (const { key, value } of contents.items) {
    const [name, offset] = [String(key), key?.range?.[0] ?? 0];
    if (name === "schemas" || name === "schema") project.schemas.push(...pathsIn(value));
    else if (name !== "roster") throw problem(offset, `unknown key ${name}; the keys are schemas and roster`);
    else if (isSeq(value)) throw problem(offset, "roster takes one file");
    else [project.roster] = pathsIn(value);
  }
  return project;
}

interface ProjectArguments {
  readonly project?: boolean;
  schema?: string[];
  roster?: string;
}

/** The project's schemas come before those of --schema, and --roster overrules its roster. */
export async function applyProjectFile(argv: ProjectArguments, options: readonly string[]): Promise<void> {
  const [takesSchemas, takesRoster] = [options.includes("schema"), options.includes("roster")];
  if (argv.project === false || !(takesSchemas || takesRoster) || !existsSync(PROJECT_FILE)) return;
  const { schemas, roster } = await readProject();
  const given = argv.schema ?? [];
  const added = schemas.filter((path) => !given.some((each) => isSameFile(each, path)));
  if (takesSchemas && added.length) argv.schema = [...added, ...given];
  if (takesRoster) argv.roster ??= roster;
}
