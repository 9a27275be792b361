import { type Moment, momentOf } from "../capture/frame.js";
import { type Block, BytePool } from "../reassembly/byte-pool.js";
import { ChunkedFile } from "../reassembly/chunked-file.js";
import type { TransferType } from "../schema/model.js";
import { type CaptureEvent, counted, type Flow, findingAt, type Message, type RawEvent } from "./events.js";

/** The largest file that is put together. The one real egg on record has 7,514 bytes. */
export const MAX_TRANSFER_SIZE = 16 << 20;
/** What unfinished files may take together: 3,000 real eggs. Past it, the oldest is given up. */
const MAX_OPEN_BYTES = 24 << 20;
const [POOLED_STEP, MAX_POOLED_FILE] = [8192, 256 * 1024];
const NO_BYTES = new Uint8Array(0);

interface OpenTransfer {
  readonly type: TransferType;
  readonly flow: Flow;
  readonly file: ChunkedFile;
  readonly block: Block | undefined;
  readonly first: Moment;
  last: Moment;
  lostBefore: number;
  chunks: number;
}

/** Passes events on, and adds a transfer for each file that their chunks carry. */
export class TransferTracker {
  private readonly open = new Map<Flow, OpenTransfer[]>();
  private openBytes = 0;
  /** Flows whose next fitting message answers a whole file. */
  private readonly answering = new Map<Flow, TransferType>();
  private readonly refusedSizes = new WeakMap<Flow, number>();

  private readonly pool = new BytePool();

  /** With `mayOverwrite`, a transfer's data is valid only until `output` returns. */
  constructor(
    private readonly output: (event: CaptureEvent) => void,
    private readonly mayOverwrite: boolean,
  ) {}

  push(event: RawEvent): void {
    if (event.kind === "flow-end") {
      for (const transfer of this.open.get(event.flow) ?? []) this.close(transfer, event);
      this.answering.delete(event.flow);
      return;
    }
    if (event.kind !== "message" || event.repeat) {
      this.output(event);
      return;
    }
    if (event.type.isUnknown) this.inferAnswer(event);
    for (const type of event.type.protocol.transfers) {
      if (type.chunk === event.type) {
        this.chunk(type, event);
        return;
      }
    }
    this.output(event);
  }

  private inferAnswer(message: Message): void {
    const answer = this.answering.get(message.flow)?.schema.acknowledgement;
    if (!answer || Object.entries(answer.match).some(([name, value]) => message.fields[name] !== value)) return;
    message.inferred = answer.name;
    this.answering.delete(message.flow);
  }

  private chunk(type: TransferType, message: Message): void {
    const { schema } = type;
    const { fields, flow } = message;
    const offset = (fields[schema.offset] as number) * (schema.offsetUnit ?? 1);
    const length = fields[schema.length] as number;
    const size = typeof schema.total === "number" ? schema.total : (fields[schema.total] as number);
    // Written so that a field which the message was too short for makes it false.
    const fits = offset >= 0 && length > 0 && offset + length <= size;
    if (!fits) message.malformed ??= `its bytes lie outside the ${schema.name}`;
    if (!fits || size > MAX_TRANSFER_SIZE) {
      this.output(message);
      if (fits) this.refuse(type, message, size);
      return;
    }
    const data = (fields[schema.data] ?? NO_BYTES) as Uint8Array;
    const chunk = data.length > length ? data.subarray(0, length) : data;

    let transfer = this.open.get(flow)?.find((each) => each.type === type);
    if (transfer && (transfer.file.bytes.length !== size || !continues(transfer, message, offset, chunk))) {
      this.close(transfer, message);
      transfer = undefined;
    }
    transfer ??= this.begin(type, message, size);
    transfer.file.add(offset, chunk);
    transfer.last = momentOf(message);
    transfer.lostBefore = message.lostBefore;
    transfer.chunks++;
    this.output(message);
    if (transfer.file.isWhole) this.close(transfer, message);
  }

  private begin(type: TransferType, message: Message, size: number): OpenTransfer {
    for (const transfers of this.open.values()) {
      if (this.openBytes + size <= MAX_OPEN_BYTES) break;
      for (const oldest of transfers) this.giveUp(oldest, message);
    }
    const { flow } = message;
    const first = momentOf(message);
    const block =
      this.mayOverwrite && size <= MAX_POOLED_FILE
        ? this.pool.take(Math.ceil(size / POOLED_STEP) * POOLED_STEP)
        : undefined;
    const transfer = {
      block,
      type,
      flow,
      file: new ChunkedFile(block?.bytes.subarray(0, size) ?? new Uint8Array(size)),
      first,
      last: first,
      lostBefore: 0,
      chunks: 0,
    };
    this.open.set(flow, [...(this.open.get(flow) ?? []), transfer]);
    this.openBytes += size;
    this.answering.delete(flow.reverse);
    return transfer;
  }

  private close(transfer: OpenTransfer, moment: Moment): void {
    const { type, flow, file, block, first, last } = transfer;
    const { missing } = file;
    // A pooled block still holds an earlier file.
    if (block) for (const [start, end] of missing) file.bytes.fill(0, start, end);
    const others = this.open.get(flow)?.filter((each) => each !== transfer) ?? [];
    if (others.length) this.open.set(flow, others);
    else this.open.delete(flow);
    this.openBytes -= file.bytes.length;
    // Once a user's schema names the acknowledgement, nothing is left to infer.
    const answer = type.schema.acknowledgement?.name;
    if (file.isWhole && answer && !type.chunk.protocol.messages.some(({ name }) => name === answer))
      this.answering.set(flow.reverse, type);
    const { frame, time } = file.isWhole || moment.frame < last.frame ? last : moment;
    this.output({
      kind: "transfer",
      frame,
      time,
      src: flow.src.text,
      dst: flow.dst.text,
      protocol: type.chunk.protocol.name,
      name: type.name,
      size: file.bytes.length,
      complete: file.isWhole,
      missing,
      data: file.bytes,
      first,
      type,
      flow,
    });
    if (block) this.pool.giveBack(block);
  }

  private giveUp(transfer: OpenTransfer, moment: Moment): void {
    const { type, flow } = transfer;
    const text = `this ${type.name} was given up, because unfinished files may take only ${counted(MAX_OPEN_BYTES, "byte")} at once`;
    const hint = "Split the capture by host, as with tshark -Y and -w, and read each part.";
    const protocol = type.chunk.protocol.name;
    this.output(findingAt(moment, { code: "transfer-too-large", severity: "error", text, hint, protocol, flow }));
    this.close(transfer, moment);
  }

  private refuse({ name }: TransferType, message: Message, size: number): void {
    const { flow, protocol } = message;
    if (this.refusedSizes.get(flow) === size) return;
    this.refusedSizes.set(flow, size);
    const text = `this ${name} claims ${counted(size, "byte")}; the limit is ${counted(MAX_TRANSFER_SIZE, "byte")}`;
    const hint = "The length is probably damaged. podwire extract --streams saves the raw bytes.";
    this.output(
      findingAt(message, {
        code: "transfer-too-large",
        severity: "error",
        text,
        hint,
        protocol,
        flow,
        lostBytes: size,
      }),
    );
  }
}

/** Chunks carry no mark of their file, so where one could be from a later file of the same size, it is taken to be. */
function continues(
  { file, chunks, lostBefore, type }: OpenTransfer,
  message: Message,
  offset: number,
  chunk: Uint8Array,
): boolean {
  if (file.contradicts(offset, chunk)) return false;
  const lost = message.lostBefore - lostBefore;
  if (offset === 0) return chunks === 1 && lost === 0 && !message.malformed && file.received[0]?.[0] === 0;
  if (lost === 0) return true;
  // The bytes that a later file's earlier chunks would have taken on the wire.
  const capacity = type.chunk.fields.find((field) => field.name === type.schema.data)?.width;
  const earlierChunks = capacity && type.chunk.size ? Math.ceil(offset / capacity) * type.chunk.size : offset;
  return offset >= file.reach && lost < earlierChunks;
}
