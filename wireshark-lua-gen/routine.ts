// Polls and keep-alives make up most of a long capture. The runtime reuses the Info line of one that only repeats.
import { type Expression, fixedValue, nodesIn } from "../src/schema/expression.js";
import type { Field, MessageType, Protocol } from "../src/schema/model.js";
import { allSteps, expressionsOf } from "../src/schema/steps.js";
import type { LuaValue } from "./lua-value.js";

function canRead(node: Expression, field: Field, from: number, to: number): boolean {
  if (node.op !== "peek") return "field" in node && (node.field.whole ?? node.field) === field;
  const at = fixedValue(node.at);
  return at === undefined || (at < to && at + node.type.size > from);
}

/** Everything that decides what a message of this type is, and whether it is well formed. */
function nodesOf({ protocol, steps }: MessageType): Expression[] {
  const { where, framing, messages, trailer }: Protocol = protocol;
  const probes = [
    ...where,
    ...(framing.kind === "length" ? [framing.length] : []),
    ...messages.flatMap(({ conditions }) => conditions),
  ];
  const every = allSteps([...steps, ...trailer.steps, ...probes.flatMap((probe) => probe.steps)]);
  return [...probes.map(({ result }) => result), ...every.flatMap(expressionsOf)].flatMap(nodesIn);
}

/** For a routine message whose line depends on its bytes alone: the range of them that may differ, such as a clock. */
export function routineRange(type: MessageType): LuaValue {
  const { protocol, schema, steps, summary, isInferred, remembers, chunkOffsets } = type;
  if (!schema.routine || isInferred || remembers.length > 0 || chunkOffsets.size > 0) return undefined;
  const nodes = nodesOf(type);
  if (nodes.some(({ op }) => op === "remembered" || op === "sender")) return undefined;
  const hasChecksum = allSteps([...steps, ...protocol.trailer.steps]).some(({ op }) => op === "verify");
  const shown = summary.flatMap((part) =>
    typeof part === "string" ? [] : part.chain.map((each) => each.whole ?? each),
  );
  const readsAll = hasChecksum || protocol.framing.kind === "terminator";
  for (const field of readsAll ? [] : protocol.header) {
    const { offset: from, width = 0, place } = field;
    if (!field.schema.volatile || !place || from === undefined || shown.includes(field)) continue;
    if (!nodes.some((node) => canRead(node, field, from, from + width))) return { from, to: from + width };
  }
  return { from: 0, to: 0 };
}
