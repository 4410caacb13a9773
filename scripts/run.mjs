// Runs one of the TypeScript commands beside this file, on a fresh clone and on any Node from 20.19.
// Usage: node scripts/run.mjs <name of the command's file> [arguments]

import { register } from "node:module";
import { fileURLToPath } from "node:url";
import { Failure } from "./failure.mjs";
import { installPackages } from "./setup/packages.mjs";

const [command, ...parameters] = process.argv.slice(2);

try {
  installPackages(fileURLToPath(new URL("..", import.meta.url)), ["--ignore-scripts"]);
  if (!process.features.typescript) register("./strip-types.mjs", import.meta.url);
  /** @type {{ main(parameters: string[]): Promise<void> }} */
  const { main } = await import(`./${command}.ts`);
  await main(parameters);
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(`\n${error.message}`);
  process.exitCode = 1;
}
