// Writes tests/api/report.txt again, from the package as it is built now.

import { runInNode } from "./test/node.ts";

export function main(): Promise<void> {
  return runInNode(["tests/api/write.ts"]);
}
