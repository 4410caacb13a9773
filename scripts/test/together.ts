// Runs steps side by side, each in a process of its own. Most wait on a disk or a timer for much of their time.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Failure } from "../failure.mjs";
import { root } from "../paths.ts";
import type { Step } from "./checks.ts";

const LANES = Math.min(availableParallelism() + 1, 6);
/** These would only wait for each other's lock on cargo's folder. */
const WITH_CARGO = ["core", "clippy", "wasm"];
/** These take longest, so they start first. */
const LONGEST = ["browser", "edge", "packaging", "demo", "streams"];

/** Calls `perform` with each step, made to print its output in one piece once it has ended. */
export async function together(steps: Step[], perform: (step: Step) => Promise<void>): Promise<void> {
  const names = steps.map(({ name }) => name);
  const alone = [...new Set([...LONGEST, ...names])].filter((name) => !WITH_CARGO.includes(name));
  const chains = [WITH_CARGO, ...alone.map((name) => [name])];
  const lane = async () => {
    for (let chain = chains.shift(); chain; chain = chains.shift()) {
      for (const name of chain.filter((name) => names.includes(name))) await perform({ name, run: () => apart(name) });
    }
  };
  await Promise.all(Array.from({ length: LANES }, lane));
}

async function apart(name: string): Promise<void> {
  const child = spawn(process.execPath, [join(root, "scripts/run.mjs"), "test", name], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output.push(chunk));
  const [status] = await once(child, "close");
  process.stdout.write(Buffer.concat(output));
  if (status !== 0) throw new Failure(`Its output is above. To run it alone: npm test -- ${name}`);
}
