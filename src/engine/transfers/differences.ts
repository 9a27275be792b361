import type { Tiling } from "../../reassembly/numbered-file.js";
import { counted } from "../events.js";
import type { Chunk } from "./chunk.js";

/** How much of a message was file, and how much it had room for. */
export type ChunkShape = Pick<Chunk, "length" | "room">;

/** In what a sender's chunks differ from the schema's, which count from 0 and are padded to `usualSize`. */
export function differencesOf(
  { firstNumber, chunkSize }: Tiling,
  usualSize: number,
  longest: ChunkShape,
  shortest: ChunkShape,
): string[] {
  const isUnpadded = shortest.room < chunkSize;
  // Without a full chunk, what follows the data can be told from padding only by its going past the usual size.
  const trailing = longest.room - chunkSize;
  return [
    firstNumber !== 0 && `chunks are numbered from ${firstNumber}`,
    chunkSize !== usualSize && `a chunk holds ${counted(chunkSize, "byte")}, not ${counted(usualSize, "byte")}`,
    isUnpadded && `the last chunk is not padded to ${counted(chunkSize, "byte")}`,
    trailing > 0 && `each chunk has ${counted(trailing, "byte")} more after its data`,
  ].filter((difference) => difference !== false);
}
