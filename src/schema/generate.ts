/** Turns generated source into a function that can see `scope`. The source holds only checked names and numbers. */
export function generate<Result>(parameters: string, body: string, scope: Record<string, unknown> = {}): Result {
  const source = `"use strict"; return function (${parameters}) {\n${body}\n};`;
  return new Function(...Object.keys(scope), source)(...Object.values(scope));
}
