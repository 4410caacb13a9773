import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "vite";
import { root } from "../../scripts/paths.ts";
import { serveFiles } from "../support/server.ts";

/** Not the root, so that an absolute path in the build shows up as a failed request. */
const PATH = "/any/path/";

/** Where a test finds the package, to read a log without the page's help. */
export const PACKAGE = "/package/";

export interface Site {
  url: string;
  close(): Promise<void>;
}

/** Builds www/ to static files and serves them. */
export async function serveSite(): Promise<Site> {
  const outDir = await mkdtemp(join(tmpdir(), "fencelog-site-"));
  const configFile = join(root, "vite.config.ts");
  await build({ configFile, logLevel: "warn", build: { outDir, emptyOutDir: true } });
  const server = await serveFiles({ [PATH]: outDir, [PACKAGE]: join(root, "pkg/dist") });
  return { url: server.url + PATH, close: () => server.close().then(() => rm(outDir, { recursive: true })) };
}
