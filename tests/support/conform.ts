// Reports the conformance suite through node:test, one test for each case.

import { describe, test } from "node:test";
import { type Runner, suite } from "../conformance/suite.ts";

export function conform(run: Runner): void {
  for (const [chapter, cases] of Object.entries(suite)) {
    describe(chapter, () => {
      for (const name of Object.keys(cases)) {
        test(name, { timeout: 120_000 }, async (t) => {
          const verdict = await run(chapter, name);
          if (verdict.status === "failed") throw new Error(verdict.reason);
          if (verdict.status === "skipped") t.skip(verdict.reason);
        });
      }
    });
  }
}
