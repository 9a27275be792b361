import { getSystemErrorMap } from "node:util";
import { printable } from "../schema/text.js";

export const EXIT = { fine: 0, notWhole: 1, unusable: 2 } as const;

/** A mistake that the user can put right. It is shown as one line. */
export class UsageError extends Error {}

/** Whoever read standard output has gone, as `head` does. */
export class ClosedPipe extends Error {}

export function raiseStatus(status: number): void {
  process.exitCode = Math.max(Number(process.exitCode ?? 0), status);
}

/** Says something on standard error. */
export function tell(text: string): void {
  // On a terminal, the escape code first clears any progress bar from the line.
  process.stderr.write(`${process.stderr.isTTY ? "\r\x1b[K" : ""}podwire: ${printable(text)}\n`);
}

/** "no space left on device" rather than "ENOSPC: no space left on device, write". */
export function causeOf(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  return (errno !== undefined && getSystemErrorMap().get(errno)?.[1]) || message;
}

/** Turns a failure of the system into a line that says what was tried. */
export function explained(what: string, error: unknown): unknown {
  return (error as NodeJS.ErrnoException).syscall === undefined
    ? error
    : new UsageError(`cannot ${what}: ${causeOf(error)}`);
}

export function attempt<Result>(what: string, operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    throw explained(what, error);
  }
}
