/** How long a live capture must be quiet before the decoder stops waiting for more frames. */
export const PAUSE_MS = 30;

/** The chunks of a live source, with undefined for each PAUSE_MS of quiet. */
export async function* withPauses(chunks: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array | undefined> {
  let wake = (): void => undefined;
  try {
    for (;;) {
      let isSettled = false;
      const next = chunks.next().finally(() => {
        isSettled = true;
        wake();
      });
      // The failure is thrown where `next` is awaited, unless the reading is given up first.
      next.catch(() => undefined);
      while (!isSettled) {
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, PAUSE_MS);
          wake = () => {
            clearTimeout(timer);
            resolve();
          };
        });
        if (!isSettled) yield undefined;
      }
      const { done, value } = await next;
      if (done) return;
      yield value;
    }
  } finally {
    chunks.return?.().catch(() => undefined);
  }
}
