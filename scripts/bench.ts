import { join } from "node:path";
import { main as build } from "./build.ts";
import { run } from "./command.ts";
import { root } from "./paths.ts";
import { provideChromium, provideFirefox } from "./setup/browsers.ts";
import { provideNode } from "./setup/node.ts";
import { installPackages } from "./setup/packages.mjs";

/** Gets what the benchmark needs, and runs bench/main.ts with these options. */
export async function main(options: string[]): Promise<void> {
  await build();
  installPackages(join(root, "bench/peers"), ["--ignore-scripts"]);
  const env = { FENCELOG_CHROMIUM: await provideChromium(), FENCELOG_FIREFOX: await provideFirefox() };
  await run(await provideNode(24), ["bench/main.ts", ...options], { env });
}
