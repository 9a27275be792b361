import { addressBytes } from "../addresses.js";
import type { ScalarType } from "../steps.js";

/** Bytes and bits that are appended, to a buffer that grows. */
export class ByteSink {
  at = 0;
  /** The bits of the last byte that are still free. */
  spare = 0;
  private buffer = new Uint8Array(128);

  /** Valid until the next write. */
  get written(): Uint8Array {
    return this.buffer.subarray(0, this.at);
  }

  restart(): void {
    this.buffer.fill(0, 0, this.at);
    this.at = this.spare = 0;
  }

  /** Returns where the zeros start. */
  zeros(size: number): number {
    const { at, buffer } = this;
    this.at += size;
    if (this.at > buffer.length) {
      this.buffer = new Uint8Array(2 * this.at);
      this.buffer.set(buffer);
    }
    return at;
  }

  bytes(bytes: Uint8Array): void {
    const at = this.zeros(bytes.length);
    this.buffer.set(bytes, at);
  }

  /** The value must fit the type. */
  scalar(type: ScalarType, value: number | bigint | string): void {
    switch (type.kind) {
      case "integer":
        this.integer(value as number | bigint, type.size, type.isLittle);
        return;
      case "bits":
      case "spareBits":
        this.bits(BigInt(value), type.kind === "bits" ? type.count : this.spare, type.isLittle);
        return;
      case "varint": {
        const whole = BigInt(value);
        this.varint(type.isZigzag ? (whole << 1n) ^ (whole >> 63n) : whole, type.isLittle);
        return;
      }
      case "float": {
        const at = this.zeros(type.size);
        new DataView(this.buffer.buffer)[type.size === 4 ? "setFloat32" : "setFloat64"](
          at,
          value as number,
          type.isLittle,
        );
        return;
      }
      case "ipv4":
      case "mac":
        this.bytes(addressBytes(value as string) as Uint8Array);
    }
  }

  private integer(value: number | bigint, size: number, isLittle: boolean): void {
    const at = this.zeros(size);
    for (let n = 0; n < size; n++) {
      const byte = size <= 4 ? (value as number) >> (8 * n) : Number((BigInt(value) >> BigInt(8 * n)) & 0xffn);
      this.buffer[at + (isLittle ? n : size - 1 - n)] = byte;
    }
  }

  private bits(value: bigint, count: number, isLittle: boolean): void {
    for (let n = 0; n < count; n++) {
      if (this.spare === 0) {
        this.zeros(1);
        this.spare = 8;
      }
      this.spare--;
      const bit = Number((value >> BigInt(isLittle ? n : count - 1 - n)) & 1n);
      this.buffer[this.at - 1] |= bit << (isLittle ? 7 - this.spare : this.spare);
    }
  }

  private varint(value: bigint, isLittle: boolean): void {
    const groups = [Number(value & 0x7fn)];
    for (let rest = value >> 7n; rest > 0n; rest >>= 7n) groups.push(Number(rest & 0x7fn));
    if (!isLittle) groups.reverse();
    this.bytes(Uint8Array.from(groups, (group, n) => (n < groups.length - 1 ? group | 0x80 : group)));
  }
}
