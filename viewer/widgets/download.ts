import { transferStem } from "../../src/analysis/file-names.js";
import type { Transfer } from "../../src/engine/events.js";

export function download(name: string, content: Uint8Array | string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content.slice()], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves a file under the name that `extract` gives it. */
export function downloadTransfer(transfer: Transfer): void {
  download(`${transferStem(transfer)}.${transfer.complete ? transfer.name : "partial"}`, transfer.data);
}
