import { readdirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { root } from "../paths.ts";
import type { Step } from "./checks.ts";
import { runInNode } from "./node.ts";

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

function runFiles(files: string[]): Promise<void> {
  return runInNode(["--test", "--test-reporter=spec", "--test-timeout=600000", ...files]);
}
