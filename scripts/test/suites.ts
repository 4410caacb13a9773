import { readdirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { main as build } from "../build.ts";
import { run } from "../command.ts";
import { root } from "../paths.ts";
import { provideChromium, provideFirefox } from "../setup/browsers.ts";
import { provideNode } from "../setup/node.ts";
import type { Step } from "./checks.ts";

/** One step for each folder of tests/ that holds `.test.ts` files. */
export function suites(): Step[] {
  return readdirSync(join(root, "tests")).flatMap((name) => {
    const suite = suiteAt(join("tests", name));
    return suite ? [{ ...suite, name }] : [];
  });
}

/** The step that runs the `.test.ts` files at or under `path`, if there are any. */
export function suiteAt(path: string): Step | undefined {
  const files = testFiles(resolve(root, path));
  return files.length > 0 ? { name: path, run: () => runFiles(files) } : undefined;
}

function testFiles(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && path.endsWith(".test.ts") ? [relative(root, path)] : [];
  return readdirSync(path).flatMap((name) => (name === "node_modules" ? [] : testFiles(join(path, name))));
}

async function runFiles(files: string[]): Promise<void> {
  await build();
  const node = await provideNode(24);
  const env = { FENCELOG_CHROMIUM: await provideChromium(), FENCELOG_FIREFOX: await provideFirefox() };
  await run(node, ["--test", "--test-reporter=spec", "--test-timeout=600000", ...files], { env });
}
