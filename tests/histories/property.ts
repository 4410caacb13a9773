// Runs a property over generated histories. FENCELOG_RUNS and FENCELOG_SEED turn the short slice into a campaign.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import * as fc from "fast-check";
import { LogError } from "fencelog";
import { compileEngine, Simulation } from "./simulation.ts";

/** Notes that a history got somewhere worth getting to. */
export type Reach = (event: string) => void;

interface Campaign<Step> {
  /** How many histories `npm test` plays. */
  runs: number;
  step: fc.Arbitrary<Step>;
  /** What some history must reach, so that the property cannot hold merely because nothing happens. */
  mustReach: string[];
  play(simulation: Simulation, steps: Step[], reach: Reach): Promise<void>;
}

export async function holds<Step>(t: TestContext, { runs, step, mustReach, play }: Campaign<Step>): Promise<void> {
  await compileEngine();

  // A server logs each request that its store fails. Anything else that it logs is a fault of its own.
  const logged: unknown[] = [];
  t.mock.property(console, "error", (...parts: unknown[]) => {
    if (!parts.some((part) => part instanceof LogError && part.code === "STORAGE_UNAVAILABLE")) logged.push(parts);
  });

  const [numRuns, seed] = [setting("FENCELOG_RUNS", runs), setting("FENCELOG_SEED", 1)];
  const reached = new Map<string, number>();
  const reach: Reach = (event) => reached.set(event, (reached.get(event) ?? 0) + 1);
  const property = fc.property(fc.nat(), fc.array(step, { maxLength: 120, size: "max" }), (chance, steps) => {
    const simulation = new Simulation(chance);
    return simulation.run(() => play(simulation, steps, reach));
  });
  await fc.assert(property, { numRuns, seed, endOnFailure: process.env.FENCELOG_SHRINK === "0" });
  assert.deepEqual(logged, []);

  const counts = [...reached].map(([event, count]) => `${event}: ${count}`);
  t.diagnostic(`${numRuns} histories from seed ${seed}. ${counts.sort().join(", ")}`);
  const missed = mustReach.filter((event) => !reached.has(event));
  if (numRuns >= runs) assert.deepEqual(missed, [], "what no history reached");
}

function setting(name: string, otherwise: number): number {
  const value = Number(process.env[name] || otherwise);
  assert(Number.isSafeInteger(value) && value >= 0, `${name} must be a whole number, not ${process.env[name]}`);
  return value;
}
