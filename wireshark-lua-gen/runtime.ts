import bindings from "./runtime/bindings.lua";
import bytes from "./runtime/bytes.lua";
import datagram from "./runtime/datagram.lua";
import fields from "./runtime/fields.lua";
import file_evidence from "./runtime/file_evidence.lua";
import internet_checksum from "./runtime/internet_checksum.lua";
import ipx from "./runtime/ipx.lua";
import link from "./runtime/link.lua";
import message from "./runtime/message.lua";
import plugin from "./runtime/plugin.lua";
import registry from "./runtime/registry.lua";
import replies from "./runtime/replies.lua";
import saving from "./runtime/saving.lua";
import segment_log from "./runtime/segment_log.lua";
import sequencing from "./runtime/sequencing.lua";
import state from "./runtime/state.lua";
import stream from "./runtime/stream.lua";
import text from "./runtime/text.lua";
import transfer_view from "./runtime/transfer_view.lua";
import transfers from "./runtime/transfers.lua";
import transport from "./runtime/transport.lua";

/** Each needs only those before it. */
const MODULES = {
  bytes,
  text,
  state,
  registry,
  fields,
  replies,
  internet_checksum,
  segment_log,
  transport,
  sequencing,
  file_evidence,
  saving,
  transfers,
  transfer_view,
  message,
  stream,
  link,
  datagram,
  ipx,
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
