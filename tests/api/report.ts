// The API report: all that the built package offers, one fact a line, so that what goes away shows as a missing line.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { root } from "../../scripts/paths.ts";
import { declared } from "./declarations.ts";
import { served } from "./routes.ts";

export const REPORT = join(import.meta.dirname, "report.txt");

export function recorded(): string[] {
  return readFileSync(REPORT, "utf8").trimEnd().split("\n");
}

export async function current(): Promise<string[]> {
  const { name, exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const lines: string[] = [];
  const declarations = new Map<string, string>();
  for (const [subpath, target] of Object.entries<string | Record<string, string>>(exports)) {
    const entry = name + subpath.slice(1);
    lines.push(entry);
    for (const [condition, file] of Object.entries(typeof target === "string" ? { default: target } : target)) {
      if (!file.endsWith(".js")) continue;
      if (condition === "default") declarations.set(entry, join(root, file.replace(/\.js$/, ".d.ts")));
      for (const value of await valuesOf(file)) lines.push(`${entry} ${value} is a value (${condition})`);
    }
  }
  return [...new Set([...lines, ...declared(declarations, join(root, "pkg/dist")), ...(await served())])].sort();
}

/** What a bundle really exports. It is parsed and not imported, since some load only in workerd. */
async function valuesOf(file: string): Promise<string[]> {
  const { metafile } = await build({ entryPoints: [join(root, file)], format: "esm", metafile: true, write: false });
  return Object.values(metafile.outputs).flatMap((output) => output.exports);
}
