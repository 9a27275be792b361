/** Input that cannot be read at all ("unreadable"), or not past `offset`. "stopped" is a live capture that broke off. */
export class CaptureError extends Error {
  override readonly name = "CaptureError";

  constructor(
    readonly problem: "unreadable" | "cut" | "damaged" | "stopped",
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }

  inFile(name: string): CaptureError {
    return new CaptureError(this.problem, this.offset, name ? `${name}: ${this.message}` : this.message);
  }
}

export function unreadable(cause: string): CaptureError {
  return new CaptureError("unreadable", 0, cause);
}

export function cut(offset: number, cause: string): CaptureError {
  return new CaptureError("cut", offset, `cut short at byte ${offset}: ${cause}`);
}

export function damaged(offset: number, cause: string): CaptureError {
  return new CaptureError("damaged", offset, `damaged at byte ${offset}: ${cause}`);
}
