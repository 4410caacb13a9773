import { join } from "node:path";
import { root } from "./paths.ts";
import { installPackages } from "./setup/packages.mjs";
import { runInNode } from "./test/node.ts";

/** Installs the peers, and runs bench/main.ts with these options. */
export async function main(options: string[]): Promise<void> {
  installPackages(join(root, "bench/peers"), ["--ignore-scripts"]);
  await runInNode(["bench/main.ts", ...options]);
}
