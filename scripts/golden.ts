// Writes tests/golden/v1 again. Once a format has been released, its files stay, and a new format gets new ones.

import { runInNode } from "./test/node.ts";

export function main(): Promise<void> {
  return runInNode(["tests/golden/write.ts"]);
}
