import { join } from "node:path";
import { createServer } from "vite";
import { main as build } from "./build.ts";
import { root } from "./paths.ts";

/** Builds the package and serves www/ until interrupted. */
export async function main(): Promise<void> {
  await build();
  const server = await createServer({ configFile: join(root, "vite.config.ts"), clearScreen: false });
  await server.listen();
  server.printUrls();
}
