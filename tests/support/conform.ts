// Reports the conformance suite through node:test, one test for each case.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { type Runner, suite } from "../conformance/suite.ts";

/** `skips` gives, by its name, the reason for each case that cannot hold on this target. */
export function conform(run: Runner, skips: Record<string, string> = {}): void {
  const names = Object.values(suite).flatMap((cases) => Object.keys(cases));
  for (const name of Object.keys(skips)) assert.ok(names.includes(name), `There is no case to skip named "${name}"`);

  for (const [chapter, cases] of Object.entries(suite)) {
    describe(chapter, () => {
      for (const name of Object.keys(cases)) {
        test(name, { timeout: 120_000, skip: skips[name] ?? false }, async (t) => {
          const verdict = await run(chapter, name);
          if (verdict.status === "failed") throw new Error(verdict.reason);
          if (verdict.status === "skipped") t.skip(verdict.reason);
        });
      }
    });
  }
}
