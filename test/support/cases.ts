/** `.ci/run` sets this. Then the long tests run too, and a missing program is a failure rather than a reason to skip. */
export const IS_FULL_RUN = Boolean(process.env.FULL_TESTS);

/** How many random cases a test tries: a fifth of `full` outside a full run, unless FUZZ_CASES says. */
export const caseCount = (full: number) => Number(process.env.FUZZ_CASES ?? (IS_FULL_RUN ? full : Math.ceil(full / 5)));
