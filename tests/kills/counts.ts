// How many faults of each kind a run inflicts. It imports nothing, since the command reads it before there is a build.

export const FULL = {
  node: 425,
  workerd: 50,
  chromium: 25,
  firefox: 25,
  freeze: 25,
  drop: 25,
  "chromium-quota": 25,
  "firefox-quota": 25,
};

export type Kind = keyof typeof FULL;

export interface Run {
  seed: number;
  counts: Partial<Record<Kind, number>>;
}

/** What `npm test` runs. */
export const SLICE: Run = {
  seed: 1,
  counts: {
    node: 10,
    workerd: 3,
    chromium: 2,
    firefox: 1,
    freeze: 2,
    drop: 1,
    "chromium-quota": 1,
    "firefox-quota": 1,
  },
};
