import type { PageData } from "../../src/analysis/report/page-data.js";
import { Roster } from "../../src/analysis/roster.js";
import { withDecodeAs } from "../../src/schema/decode-as.js";
import { parseSchemaFile } from "../../src/schema/file.js";
import { memoize } from "../../src/schema/memoize.js";
import { applySchemaFile } from "../../src/schema/merge.js";
import type { Protocol } from "../../src/schema/model.js";
import { lazyProtocol } from "../../src/schema/resolve.js";

const NEW_FILE = {
  name: "schema.yaml",
  text: "# What you name in the workbench is written here.\nversion: 1\nprotocols: []\n",
};

/** A protocol that an edit leaves alone keeps its compiled decoders. */
const resolved = memoize(lazyProtocol);

/** What the report was made with, beside its capture. The user can edit the last schema file. */
export class Project {
  readonly roster: Roster;
  readonly file: NonNullable<PageData["schemaFile"]>;
  private readonly storageKey: string;

  constructor(private readonly data: PageData) {
    this.roster = new Roster(new Map(data.roster));
    this.file = data.schemaFile ?? NEW_FILE;
    // Some browsers give all local files one store. A report that is made again with another schema starts afresh.
    this.storageKey = JSON.stringify(["podwire", data.title, data.facts.start, this.file.text]);
  }

  /** The options that make the command decode as the page does. */
  get options(): string {
    return [
      ...this.data.earlierOptions,
      `--schema ${this.file.name}`,
      ...this.data.decodeAs.map((rule) => `-d ${rule}`),
    ].join(" ");
  }

  /** The protocols with `text` in place of the file's own. Throws a SchemaFileError. */
  protocolsOf(text: string): readonly Protocol[] {
    const { schemas, decodeAs } = this.data;
    const merged = text === NEW_FILE.text ? schemas : applySchemaFile(schemas, parseSchemaFile(text, this.file.name));
    return decodeAs.reduce(withDecodeAs, merged).map(resolved);
  }

  /** The text as the user left it, and the last version of it that had no mistake. */
  recall(): { readonly text: string; readonly applied: string } {
    try {
      const { text, applied } = JSON.parse(localStorage.getItem(this.storageKey) as string);
      this.protocolsOf(applied);
      return { text, applied };
    } catch {
      return { text: this.file.text, applied: this.file.text };
    }
  }

  /** False if the browser keeps nothing for this page. */
  remember(text: string, applied: string): boolean {
    try {
      if (text === this.file.text) localStorage.removeItem(this.storageKey);
      else localStorage.setItem(this.storageKey, JSON.stringify({ text, applied }));
      return true;
    } catch {
      return false;
    }
  }
}
