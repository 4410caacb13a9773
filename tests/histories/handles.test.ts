import { test } from "node:test";
import { oneServer } from "./network.ts";
import { play } from "./play.ts";
import { holds } from "./property.ts";
import { step } from "./steps.ts";
import { sharedStore } from "./worlds.ts";

const REACHED = [
  ...["commit", "publishFrom", "seek", "copy by publishAll", "copy by transaction"],
  ...["OUTCOME_UNKNOWN", "QUOTA_EXCEEDED", "OFFSET_MISMATCH", "PRODUCER_FENCED"],
  ...["PARTITION_REVOKED", "TRANSACTION_ABORTED", "TRANSACTION_TIMED_OUT", "CLOSED"],
];

test("handles on one faulty store neither lose nor double a write, a transaction or an offset", (t) =>
  holds(t, {
    runs: 100,
    step,
    mustReach: [...REACHED, "STORAGE_UNAVAILABLE"],
    play: (simulation, steps, reach) => play(sharedStore(simulation), simulation, steps, reach),
  }));

test("nor do clients of one server, over a faulty network", (t) =>
  holds(t, {
    runs: 40,
    step,
    mustReach: [...REACHED, "NETWORK"],
    play: async (simulation, steps, reach) => play(await oneServer(simulation), simulation, steps, reach),
  }));
