import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { main as build } from "./build.ts";
import { run } from "./command.ts";
import { root } from "./paths.ts";
import { provideNode } from "./setup/node.ts";

const EXAMPLE = join(root, "examples/edge");

/** Builds the package and serves examples/edge on workerd until interrupted. `flags` go to `wrangler dev`. */
export async function main(flags: string[]): Promise<void> {
  await build();
  // wrangler needs a newer Node than the other commands do.
  const env = { PATH: [dirname(await provideNode(24)), process.env.PATH].join(delimiter) };
  if (!existsSync(join(EXAMPLE, "node_modules/wrangler"))) {
    await run("npm", ["ci", "--include=dev", "--prefix", EXAMPLE], { env });
  }
  await run("npm", ["start", "--prefix", EXAMPLE, "--", ...flags], { env });
}
