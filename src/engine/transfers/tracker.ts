import type { Moment } from "../../capture/frame.js";
import { FilePool } from "../../reassembly/byte-pool.js";
import { isChunk, type TransferType } from "../../schema/model.js";
import type { FindingText } from "../events.js";
import { type Emit, type Flow, findingAt, type Message, type RawEvent } from "../events.js";
import { type Chunk, type ChunkReader, chunkReaders } from "./chunk.js";
import { CHUNK_COST, OpenTransfer } from "./open-transfer.js";
import { givenUpFinding, nearFitFinding, tooLargeFinding, variantFinding } from "./transfer-findings.js";

/** The largest file that is put together. The one real egg on record has 7,514 bytes. */
export const MAX_TRANSFER_SIZE = 16 << 20;
/** What unfinished files may take together: 3,000 real eggs. Past it, the oldest is given up. */
const MAX_OPEN_BYTES = 24 << 20;

/**
 * Passes events on, and adds a transfer for each file that their chunks carry. It takes each flow's events as they are
 * read. On TCP a whole file is held until the receiver acknowledges it, because until then a resend can differ.
 */
export class TransferTracker {
  /** Those that take further chunks. */
  private readonly open = new Map<Flow, OpenTransfer[]>();
  /** Those, and the whole ones that wait for TCP, oldest first. */
  private readonly unreported = new Map<number, OpenTransfer>();
  private nextKey = 0;
  private heldBytes = 0;
  private readonly refusedSizes = new WeakMap<Flow, number>();
  private readonly pool = new FilePool();

  /** With `lendsBytes`, a transfer's data is valid only until `output` returns. */
  constructor(
    private readonly output: Emit,
    private readonly lendsBytes: boolean,
  ) {}

  push(event: RawEvent): void {
    if (event.kind === "flow-end") {
      for (const transfer of this.open.get(event.flow) ?? []) this.report(transfer, event);
    } else if (event.kind === "message" && isChunk(event.type) && !event.repeat) {
      const reader = chunkReaders.get(event.type);
      this.chunk(reader, event);
      return;
    }
    this.output(event);
  }

  /** Reports the files that are still unfinished when the capture ends. */
  finish(moment: Moment): void {
    for (const transfer of this.unreported.values()) this.report(transfer, moment);
  }

  private chunk({ transfer: type, read }: ChunkReader, message: Message): void {
    const { flow } = message;
    const isVariant = message.type === type.variant;
    const chunk = message.hasBadChecksum ? undefined : read(message);
    if (!chunk || chunk.total > MAX_TRANSFER_SIZE) {
      if (!chunk && !isVariant) message.malformed ??= `its bytes lie outside the ${type.name}`;
      this.output(message);
      if (isVariant) this.tell(type, flow, message, nearFitFinding(type.name, message.frame));
      else if (chunk) this.refuse(type, message, chunk.total);
      return;
    }
    const transfer = this.transferOf(type, message, chunk);
    transfer.add(message, chunk);
    this.heldBytes += CHUNK_COST;
    this.output(message);
    if (transfer.file.isWhole) this.settle(transfer);
    else if (this.heldBytes > MAX_OPEN_BYTES) this.makeRoom(0, message);
  }

  /** The open transfer that a chunk continues, or else a new one. The flow's others of that type are over. */
  private transferOf(type: TransferType, message: Message, chunk: Chunk): OpenTransfer {
    const open = this.open.get(message.flow) ?? [];
    let continued: OpenTransfer | undefined;
    for (const each of open) if (each.type === type && each.isContinuedBy(message, chunk)) continued = each;
    for (const other of open) {
      if (other === continued || other.type !== type) continue;
      // A message that only nearly fits does not end a file of another size, until a second one bears it out.
      const mayGoOn = message.type === type.variant && !continued && !other.isTentative && other.size !== chunk.total;
      if (!mayGoOn) this.report(other, message);
    }
    return continued ?? this.begin(type, message, chunk.total);
  }

  private begin(type: TransferType, message: Message, size: number): OpenTransfer {
    this.makeRoom(size, message);
    const block = this.lendsBytes ? this.pool.take(size) : undefined;
    const transfer = new OpenTransfer(this.nextKey++, type, message, size, block);
    this.open.set(message.flow, [...(this.open.get(message.flow) ?? []), transfer]);
    this.unreported.set(transfer.key, transfer);
    this.heldBytes += size;
    return transfer;
  }

  private settle(transfer: OpenTransfer): void {
    const { flow, streamEnd, last } = transfer;
    this.stopAdding(transfer);
    // The stream gets only the key, so that it does not keep a file alive which `makeRoom` has reported.
    if (flow.evidence) flow.evidence.stream.whenSettled(streamEnd, last.frame, this.reporterOf(transfer.key));
    else this.report(transfer, last);
  }

  private reporterOf(key: number): () => void {
    return () => {
      const transfer = this.unreported.get(key);
      if (transfer) this.report(transfer, transfer.last);
    };
  }

  private stopAdding(transfer: OpenTransfer): void {
    const others = this.open.get(transfer.flow)?.filter((each) => each !== transfer) ?? [];
    if (others.length > 0) this.open.set(transfer.flow, others);
    else this.open.delete(transfer.flow);
  }

  private report(transfer: OpenTransfer, moment: Moment): void {
    this.stopAdding(transfer);
    this.unreported.delete(transfer.key);
    this.heldBytes -= transfer.size + transfer.chunks * CHUNK_COST;
    const { type, flow, first } = transfer;
    if (transfer.isTentative) this.tell(type, flow, moment, nearFitFinding(type.name, first.frame));
    else {
      const event = transfer.toEvent(moment);
      const { differences, complete } = event;
      if (differences.length > 0) this.tell(type, flow, event, variantFinding(type.name, differences, complete));
      this.output(event);
    }
    if (transfer.block) this.pool.giveBack(transfer.block);
  }

  private makeRoom(size: number, moment: Moment): void {
    for (const oldest of this.unreported.values()) {
      if (this.heldBytes + size <= MAX_OPEN_BYTES) return;
      const { type, flow, file, isTentative } = oldest;
      if (!file.isWhole && !isTentative) this.tell(type, flow, moment, givenUpFinding(type.name, MAX_OPEN_BYTES));
      this.report(oldest, moment);
    }
  }

  private refuse(type: TransferType, message: Message, size: number): void {
    const { flow } = message;
    if (this.refusedSizes.get(flow) === size) return;
    this.refusedSizes.set(flow, size);
    this.tell(type, flow, message, tooLargeFinding(type.name, size, MAX_TRANSFER_SIZE));
  }

  private tell(type: TransferType, flow: Flow, moment: Moment, finding: FindingText): void {
    this.output(findingAt(moment, { ...finding, protocol: type.chunk.protocol.name, flow }));
  }
}
