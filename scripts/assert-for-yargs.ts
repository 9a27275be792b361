// The two functions that yargs takes from node:assert. Loading that module starts Node's streams, which costs a tenth
// of a small run.
export function strictEqual(actual: unknown, expected: unknown, message = "assertion failed"): void {
  if (!Object.is(actual, expected)) throw new Error(message);
}

export function notStrictEqual(actual: unknown, expected: unknown, message?: string): void {
  strictEqual(Object.is(actual, expected), false, message);
}
