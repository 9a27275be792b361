/** Turns generated source into a function that can see `scope`. The source holds only checked names and numbers. */
export function generate<Result>(parameters: string, body: string, scope: Record<string, unknown> = {}): Result {
  const source = `"use strict"; return function (${parameters}) {\n${body}\n};`;
  return new Function(...Object.keys(scope), source)(...Object.values(scope));
}

/** Computes a value once per key, without keeping the key alive. */
export function memoize<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) {
      result = compute(key);
      results.set(key, result);
    }
    return result;
  };
}
