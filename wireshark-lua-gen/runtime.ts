import bindings from "./runtime/bindings.lua";
import bytes from "./runtime/bytes.lua";
import checksums from "./runtime/checksums.lua";
import connections from "./runtime/connections.lua";
import context from "./runtime/context.lua";
import file_evidence from "./runtime/file_evidence.lua";
import fit from "./runtime/fit.lua";
import fragments from "./runtime/fragments.lua";
import framing from "./runtime/framing.lua";
import internet_checksum from "./runtime/internet_checksum.lua";
import layers from "./runtime/layers.lua";
import message from "./runtime/message.lua";
import number from "./runtime/number.lua";
import plugin from "./runtime/plugin.lua";
import problems from "./runtime/problems.lua";
import registry from "./runtime/registry.lua";
import replies from "./runtime/replies.lua";
import routine from "./runtime/routine.lua";
import routing from "./runtime/routing.lua";
import saving from "./runtime/saving.lua";
import segment_log from "./runtime/segment_log.lua";
import sequencing from "./runtime/sequencing.lua";
import show from "./runtime/show.lua";
import state from "./runtime/state.lua";
import stock_ipx from "./runtime/stock_ipx.lua";
import stream from "./runtime/stream.lua";
import stream_search from "./runtime/stream_search.lua";
import summary from "./runtime/summary.lua";
import text from "./runtime/text.lua";
import tiling from "./runtime/tiling.lua";
import transfer_view from "./runtime/transfer_view.lua";
import transfers from "./runtime/transfers.lua";
import transport from "./runtime/transport.lua";
import wide from "./runtime/wide.lua";

/** Each needs only those before it. */
const MODULES = {
  bytes,
  number,
  wide,
  text,
  checksums,
  problems,
  show,
  summary,
  state,
  context,
  registry,
  framing,
  fit,
  routing,
  connections,
  sequencing,
  fragments,
  replies,
  internet_checksum,
  segment_log,
  transport,
  file_evidence,
  saving,
  tiling,
  transfers,
  transfer_view,
  message,
  stock_ipx,
  layers,
  routine,
  stream_search,
  stream,
  bindings,
  plugin,
};

/** The runtime as one piece of Lua, which leaves each module in the table `modules`. */
export function runtimeSource(): string {
  const modules = Object.entries(MODULES).map(([name, source]) => {
    const body = source
      .trim()
      .replace(/require\("(\w+)"\)/g, "modules.$1")
      .replace(/^(?=.)/gm, "  ");
    return `modules.${name} = (function()\n${body}\nend)()`;
  });
  return ["local modules = {}", ...modules].join("\n\n");
}
