/** Input that cannot be read at all ("unreadable"), or not past `offset`. The message leaves out the file's name. */
export class CaptureError extends Error {
  override readonly name = "CaptureError";

  constructor(
    readonly problem: "unreadable" | "cut" | "damaged",
    readonly offset: number,
    message: string,
  ) {
    super(message);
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
