// Holds what Wireshark shows with the plugin against what podwire decodes.
import { expect } from "vitest";
import type { Layer, Message } from "../../src/engine/events.js";
import { summaryOf } from "../../src/output/describe.js";
import { memoize } from "../../src/schema/memoize.js";
import type { Field, Protocol, Value } from "../../src/schema/model.js";
import { buildTree, leavesOf, type Readable } from "../../src/schema/tree.js";
import { FieldTable } from "../../wireshark-lua-gen/fields.js";
import type { Dissected } from "./wireshark.js";

/** Values by Wireshark's name for their field. */
type ValueLists = Record<string, string[]>;

/** One spelling for a value from either side. */
function spelt({ shape }: Field, value: Value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("hex");
  if (shape === "bytes") return String(value).replace(/^0x|:/g, "");
  // Wireshark ends every text at a NUL.
  if (shape === "text") return String(value).replace(/\0.*/s, "");
  if (shape !== "float") return shape === "address" ? String(value) : String(BigInt(value as string));
  // Wireshark prints six digits of a float.
  return String(Number(Number(String(value).replace(/inf(inity)?/i, "Infinity")).toPrecision(6)) + 0);
}

/** Wireshark cuts the Info column here, counting bytes. */
const MAX_INFO = 4096;

const tableOf = memoize((protocol: Protocol) => new FieldTable(protocol));

const layersOf = (layer: Layer | undefined): Layer[] => (layer ? [layer, ...layersOf(layer.outer)] : []);
export const sorted = (values: string[]) => values.toSorted();
export const distinct = (values: string[]) => [...new Set(values)].sort();

export class PluginValues {
  private readonly fields = new Map<string, Field>();

  constructor(private readonly protocols: readonly Protocol[]) {
    for (const protocol of protocols) {
      for (const [field, name] of tableOf(protocol).names) {
        if (field.shape !== "record") this.fields.set(`${protocol.name}.${name}`, field);
      }
    }
  }

  /** What to ask Wireshark for. */
  get names() {
    return [...this.fields.keys(), ...this.protocols.map(({ name }) => `${name}.message`)];
  }

  /**
   * `messages` must come with their repeats. `arrange` evens out a known difference, such as Wireshark showing a message
   * where it was seen, not where it was due.
   */
  expectAgreement(messages: readonly Message[], frames: readonly Dissected[], arrange = (values: string[]) => values) {
    const ours = this.ofMessages(messages.flatMap((message) => [...layersOf(message.carrier).reverse(), message]));
    // Several messages share their carriers, so those are not counted.
    const carriers = this.protocols.filter(({ types }) => types.some(({ payload }) => payload)).map(({ name }) => name);
    const arranged = (lists: ValueLists) =>
      Object.fromEntries(
        Object.entries(lists).map(([name, values]) => [
          name,
          (carriers.includes(name.split(".")[0]) ? distinct : arrange)(values),
        ]),
      );
    expect(arranged(this.ofFrames(frames))).toEqual(arranged(ours));
    const infos = frames.map(({ info }) => info).join("\n");
    for (const message of messages) {
      const line = message.malformed
        ? `[malformed: ${message.malformed}]`
        : `${message.message} ${summaryOf(message).replace(/ ?\[(copy|resend)]$/, "")}`.replace("  [", " [").trimEnd();
      const { info } = frames[message.frame - 1];
      if (!info.includes(line) && !infos.includes(line) && info.length < MAX_INFO / 4) expect(info).toContain(line);
    }
  }

  private ofMessages(messages: readonly Readable[]): ValueLists {
    const lists: ValueLists = {};
    const add = (name: string, value: string) => {
      lists[name] ??= [];
      lists[name].push(value);
    };
    for (const message of messages) {
      const protocol = this.protocols.find(({ name }) => name === message.type.protocol.name) as Protocol;
      add(`${protocol.name}.message`, message.type.name);
      for (const { field, value } of leavesOf(buildTree(message).nodes)) {
        if (field.isHidden || (value instanceof Uint8Array && value.length === 0)) continue;
        add(`${protocol.name}.${tableOf(protocol).names.get(field)}`, spelt(field, value));
      }
    }
    return lists;
  }

  private ofFrames(frames: readonly Dissected[]): ValueLists {
    const lists: ValueLists = {};
    for (const [name, values] of frames.flatMap((frame) => Object.entries(frame.values))) {
      const field = this.fields.get(name);
      if (!field && !name.endsWith(".message")) continue;
      // Each Wireshark has its own spelling for no bytes.
      const shown = values.filter((value) => field?.shape !== "bytes" || /^(0x)?[\da-f]{2}/.test(value));
      if (shown.length > 0) lists[name] ??= [];
      for (const value of shown) lists[name].push(field ? spelt(field, value) : value);
    }
    return lists;
  }
}
