// FUZZ_RUNS sets the number of sequences. To replay a failure, set FUZZ_SEED, FUZZ_PATH and
// FUZZ_REPLAY to the seed, path and replayPath that it printed.
const { FUZZ_RUNS, FUZZ_SEED, FUZZ_PATH } = process.env;

/** The short run is the same every time, and the long one explores. A slow target takes a `share`. */
export function fuzzParameters(shortRuns: number, share = 1) {
  return {
    numRuns: FUZZ_RUNS ? Math.ceil(Number(FUZZ_RUNS) * share) : shortRuns,
    seed: Number(FUZZ_SEED ?? (FUZZ_RUNS ? Date.now() % 2 ** 31 : 1)),
    path: FUZZ_PATH,
  };
}
