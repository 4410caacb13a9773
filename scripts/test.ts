import { join } from "node:path";
import { main as build } from "./build.ts";
import { Failure } from "./failure.mjs";
import { root } from "./paths.ts";
import { installPackages } from "./setup/packages.mjs";
import { checks, type Step } from "./test/checks.ts";
import { suiteAt, suites } from "./test/suites.ts";
import { together } from "./test/together.ts";

/** Runs the steps, folders and test files that are named, or everything. One that fails does not stop the rest. */
export async function main(names: string[]): Promise<void> {
  const all = [...checks, ...suites()];
  const steps = names.length > 0 ? names.map((name) => select(name, all)) : all;

  const summary: string[] = [];
  const failures: string[] = [];
  const width = Math.max(...steps.map(({ name }) => name.length));
  const perform = async (step: Step) => {
    const started = performance.now();
    const failure = await attempt(step);
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    summary.push(`${failure ? "FAIL" : "ok  "}  ${step.name.padEnd(width)}  ${seconds.padStart(6)} s`);
    if (failure) failures.push(`${step.name}: ${failure.message}`);
  };

  if (names.length === 0) {
    // What several steps need comes first, so that they do not race to make it.
    await build();
    installPackages(join(root, "tests/edge/tools"));
    await together(steps, perform);
  } else {
    for (const step of steps) {
      console.log(`\n── ${step.name} ──`);
      await perform(step);
    }
  }

  console.log(`\n${summary.join("\n")}`);
  if (failures.length > 0) throw new Failure(failures.join("\n\n"));
}

function select(name: string, all: Step[]): Step {
  const step = all.find((step) => step.name === name.replace(/^tests\/|\/$/g, "")) ?? suiteAt(name);
  if (step) return step;
  throw new Failure(`There is no step or test file "${name}". The steps: ${all.map((step) => step.name).join(", ")}.`);
}

async function attempt(step: Step): Promise<Failure | undefined> {
  try {
    await step.run();
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}
