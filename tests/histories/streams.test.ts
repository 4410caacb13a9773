import { test } from "node:test";
import { jobStep, playJobs } from "./jobs.ts";
import { oneServer } from "./network.ts";
import { holds } from "./property.ts";
import { sharedStore } from "./worlds.ts";

const mustReach = ["publish", "update", "save", "series", "reopen", "QUOTA_EXCEEDED"];

test("the stream helpers handle each record once and in order, in tabs on a faulty store", (t) =>
  holds(t, {
    runs: 10,
    step: jobStep,
    mustReach,
    play: async (simulation, steps, reach) =>
      playJobs([sharedStore(simulation), await oneServer(simulation)], simulation, steps, reach),
  }));

test("and so they do as clients of a server, over a faulty network", (t) =>
  holds(t, {
    runs: 6,
    step: jobStep,
    mustReach,
    play: async (simulation, steps, reach) =>
      playJobs([await oneServer(simulation), sharedStore(simulation)], simulation, steps, reach),
  }));
