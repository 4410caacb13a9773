// How much work each trial does.

export const BATCHED = 100_000;
/** Dexie's rate does not rise with the count, and a full run of it would take most of the benchmark's time. */
export const BATCHED_BY_DEXIE = 10_000;
export const BURST = 1000;
/** Enough to take in two folds of the journal. */
export const SINGLES = 600;
export const REPLAYED = 100_000;
export const SMALL_LOG = 10_000;
export const LARGE_LOG = 1_000_000;
export const MANY = 1000;
export const TABS_MS = 1500;
export const PINGS = 100;
