/** Measures something once. Returns one figure, which takes the trial's name, or several figures by name. */
export type Trial = () => Promise<number | Record<string, number>>;

/** Each figure's value in each round. */
export type Samples = Record<string, number[]>;

/** The name of a trial or a figure, when it is taken with nested values. */
export const nested = (name: string) => `nested.${name}`;

/** `trial`, with its figures named as those of nested values. */
export function asNested(trial: Trial): Trial {
  return async () => {
    const result = await trial();
    if (typeof result === "number") return result;
    return Object.fromEntries(Object.entries(result).map(([figure, value]) => [nested(figure), value]));
  };
}

/** Runs every trial once a round, so that a slow spell of the machine falls on all of them. The first round warms up. */
export async function interleave(label: string, trials: Record<string, Trial>, rounds: number): Promise<Samples> {
  const samples: Samples = {};
  for (let round = 0; round <= rounds; round++) {
    console.error(`${label}: ${round === 0 ? "warming up" : `round ${round} of ${rounds}`}`);
    const entries = Object.entries(trials);
    // No trial always follows the same one, whose clean-up it might pay for.
    for (const [name, trial] of round % 2 ? entries.reverse() : entries) {
      const result = await trial();
      if (round === 0) continue;
      for (const [figure, value] of Object.entries(typeof result === "number" ? { [name]: result } : result)) {
        samples[figure] = [...(samples[figure] ?? []), value];
      }
    }
  }
  return samples;
}

export interface Spread {
  median: number;
  least: number;
  most: number;
}

export function spreadOf(values: number[]): Spread {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  return { median, least: sorted[0], most: sorted[sorted.length - 1] };
}
