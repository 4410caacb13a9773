// The campaign of real faults. With no count it runs all of it; with any, only the kinds that are named.
// Usage: node scripts/run.mjs kills [--seed N] [--node N] [--workerd N] [--chromium N] [--firefox N] [--freeze N]
//                                   [--drop N] [--chromium-quota N] [--firefox-quota N]

import { parseArgs } from "node:util";
import { FULL, type Run } from "../tests/kills/counts.ts";
import { Failure } from "./failure.mjs";
import { runInNode } from "./test/node.ts";

const OPTIONS = ["seed", ...Object.keys(FULL)];

export async function main(parameters: string[]): Promise<void> {
  const { seed = 1, ...counts } = numbersIn(parameters);
  const run: Run = { seed, counts: Object.keys(counts).length > 0 ? counts : FULL };
  await runInNode(["--test", "--test-reporter=spec", "tests/kills/kills.test.ts"], {
    FENCELOG_KILLS: JSON.stringify(run),
  });
}

function numbersIn(args: string[]): Record<string, number> {
  const options = Object.fromEntries(OPTIONS.map((name) => [name, { type: "string" } as const]));
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const isValid = ([name, text]: [string, unknown]) => OPTIONS.includes(name) && /^\d+$/.test(String(text));
  if (positionals.length > 0 || !Object.entries(values).every(isValid)) {
    throw new Failure(`The options are --${OPTIONS.join(", --")}, each with a whole number.`);
  }
  return Object.fromEntries(Object.entries(values).map(([name, text]) => [name, Number(text)]));
}
