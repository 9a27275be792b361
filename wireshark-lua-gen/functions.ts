// Wraps steps and probes in the Lua functions that the runtime calls.
import { type Expression, fieldsIn, nodesIn, replaced } from "../src/schema/expression.js";
import type { Envelope, MessageType } from "../src/schema/model.js";
import type { Probe, Step } from "../src/schema/steps.js";
import { expressionCode, named } from "./expressions.js";
import { Code, toLua } from "./lua-value.js";
import { indented, type Purpose, stepsCode } from "./steps.js";

const PROBE_PARAMETERS = "m, data, start, stop";
/** Lua allows a function 200 locals. */
const MAX_SHARED_READS = 50;

function luaFunction(parameters: string, lines: readonly string[]): Code {
  const head = `function(${parameters})`;
  return new Code(lines.length === 1 ? `${head} ${lines[0]} end` : [head, ...indented(lines), "end"].join("\n"));
}

/** Gives the place that reading reached, and the problem that stopped it, if any. */
export function readerOf(steps: readonly Step[], purpose: Omit<Purpose, "isProbe">): Code {
  return luaFunction(`${PROBE_PARAMETERS}, at, limit, v, tree`, [
    ...stepsCode(steps, { ...purpose, isProbe: false }),
    "return at",
  ]);
}

const sizeCheck = (size: number): string => `if stop - start < ${size} then return nil end`;

function limitCode({ trailer, framing }: Envelope): string {
  if (framing.kind !== "terminator")
    return trailer.size > 0 ? `read.body_end(data, start, stop, ${trailer.size})` : "stop";
  return `read.body_end(data, start, stop, ${trailer.size}, ${toLua(framing.terminator)})`;
}

const beginning = (envelope: Envelope): string => `local v, at, limit = {}, start, ${limitCode(envelope)}`;

/** What must run before the probe's result can be worked out. */
function preparation(envelope: Envelope, { steps, result }: Probe): string[] {
  const isDirect = nodesIn(result).every(({ op }) => !["field", "length", "here", "rest"].includes(op));
  if (isDirect && steps.length === 0) return [];
  return [beginning(envelope), ...stepsCode(steps, { isProbe: true, wanted: fieldsIn(result) })];
}

/** Gives the size of a message that ends where its fields do. */
export function measureCode({ protocol, steps }: MessageType): Code {
  return luaFunction(PROBE_PARAMETERS, [
    beginning(protocol),
    ...stepsCode(steps, { isProbe: true, wanted: [] }),
    `return at - start${protocol.trailer.size > 0 ? ` + ${protocol.trailer.size}` : ""}`,
  ]);
}

/** Gives the probe's value: nil if that needs more bytes, and false if the message is malformed before it. */
export function probeCode(envelope: Envelope, probe: Probe): Code {
  const check = probe.size > 0 ? [sizeCheck(probe.size)] : [];
  return luaFunction(PROBE_PARAMETERS, [
    ...check,
    ...preparation(envelope, probe),
    `return ${expressionCode(probe.result)}`,
  ]);
}

const isFixedPeek = (node: Expression): boolean => node.op === "peek" && node.isChecked === true;

/** Gives whether all the conditions hold, or nil if the first that does not hold only needs more bytes. */
export function allHold(envelope: Envelope, conditions: readonly Probe[], minimumSize = 0): Code {
  const peeksOf = ({ result }: Probe): string[] => nodesIn(result).filter(isFixedPeek).map(expressionCode);
  const peeks = conditions.flatMap(peeksOf);
  // A read costs more than all the comparisons, so none is made twice.
  const shared = [...new Set(peeks.filter((peek, n) => peeks.indexOf(peek) < n))].slice(0, MAX_SHARED_READS);
  const declared: string[] = [];
  const lines = minimumSize > 0 ? [sizeCheck(minimumSize)] : [];
  let checked = minimumSize;
  for (const probe of conditions) {
    if (probe.size > checked) lines.push(sizeCheck(probe.size));
    checked = Math.max(checked, probe.size);
    for (const peek of peeksOf(probe)) {
      if (shared.includes(peek) && !declared.includes(peek)) lines.push(`local read${declared.push(peek)} = ${peek}`);
    }
    const condition = expressionCode(
      replaced(probe.result, (node) => {
        const index = isFixedPeek(node) ? declared.indexOf(expressionCode(node)) : -1;
        return index < 0 ? undefined : named(node, `read${index + 1}`);
      }),
    );
    const test = `if not ${condition} then return false end`;
    const before = preparation(envelope, probe);
    lines.push(...(before.length ? ["do", ...indented([...before, test]), "end"] : [test]));
  }
  return luaFunction(PROBE_PARAMETERS, [...lines, "return true"]);
}

/** Gives whether all the conditions of one of the lists hold. */
export function anyHolds(envelope: Envelope, choices: readonly (readonly Probe[])[]): Code {
  const tests = choices.map((conditions) => allHold(envelope, conditions));
  return new Code(`modules.fit.any_of(${toLua(tests)})`);
}
