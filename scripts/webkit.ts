// The whole conformance suite in WebKit. `npm test` runs a slice of it.

import { runInNode } from "./test/node.ts";

export function main(): Promise<void> {
  return runInNode(["--test", "--test-reporter=spec", "tests/webkit/conformance.test.ts"], { FENCELOG_WEBKIT: "all" });
}
