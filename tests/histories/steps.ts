// What the tabs of a history may do, as plain data that fast-check can shrink and print.

import * as fc from "fast-check";
import type { Pause } from "./simulation.ts";
import { FAULTS } from "./worlds.ts";

export const TABS = 3;
export const PARTITIONS = 2;

const partition = fc.nat(PARTITIONS - 1);
const count = fc.integer({ min: 1, max: 3 });
const rarely = fc.nat(9).map((draw) => draw === 9);
const writer = fc.constantFrom("handle", "producer", "transaction", "transaction");
/** A "copier" commits each poll together with a copy of it. A "browser" polls, seeks and commits as it pleases. */
const consumer = fc.constantFrom("copier", "browser");

export const fault = fc.record({ kind: fc.constantFrom(...FAULTS), ms: fc.constantFrom(0, 30, 300, 3000) });

export function action<Name extends string, Fields>(
  weight: number,
  name: Name,
  fields: { [Key in keyof Fields]: fc.Arbitrary<Fields[Key]> },
) {
  const arbitrary = fc.record(fields, { noNullPrototype: true }).map((drawn) => ({ do: name, ...(drawn as Fields) }));
  return { weight, arbitrary };
}

const actions = fc.oneof(
  action(14, "publish", { writer, partition, count, conditional: fc.boolean(), large: rarely, invalid: rarely }),
  action(4, "publishAll", { writer: fc.constantFrom("handle", "producer"), count, conditional: fc.boolean() }),
  action(3, "publishFrom", { back: fc.integer({ min: -1, max: 3 }), count }),
  action(2, "producer", { named: fc.boolean() }),
  action(4, "begin", {}),
  action(4, "commit", {}),
  action(1, "abort", {}),
  action(3, "read", { partition, committed: fc.boolean(), follow: rarely }),
  action(6, "copy", { count, waitMs: fc.constantFrom(0, 50), through: fc.constantFrom("publishAll", "transaction") }),
  action(6, "poll", { count, waitMs: fc.constantFrom(0, 50) }),
  action(3, "commitOffsets", { back: fc.option(fc.nat(3)) }),
  action(1, "seek", { partition }),
  action(1, "close", { what: fc.oneof(consumer, fc.constant("producer")) }),
  action(1, "reopen", {}),
  action(1, "maintain", {}),
  action(1, "clock", { ms: fc.constantFrom(1000, 40_000, 70_000, 2 * 86_400_000) }),
  action(5, "fault", { fault }),
);

export function stepOf<Kinds>(action: fc.Arbitrary<Kinds>) {
  // Mostly one tab, so that its calls pile up behind each other.
  const tab = fc.oneof(fc.constant(0), fc.nat(TABS - 1));
  const pause = fc.constantFrom<Pause[]>("none", "none", "microtasks", "result", "result", 1, 5, 50);
  return fc.record({ tab, action, pause }, { noNullPrototype: true });
}

export const step = stepOf(actions);

export type Drawn<A> = A extends fc.Arbitrary<infer Value> ? Value : never;
export type Step = Drawn<typeof step>;
export type Action<Name = string> = Extract<Step["action"], { do: Name }>;
