// The conformance suite on WebKit's IndexedDB. An automated WebKit is a private window, which stores nothing on disk.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { build } from "esbuild";
import { ROUTES } from "../browser/site.ts";
import { type Runner, suite } from "../conformance/suite.ts";
import { conform } from "../support/conform.ts";
import { type FileServer, serveFiles } from "../support/server.ts";
import { WebKit } from "./webkit.ts";

/** What `npm test` runs: values large enough for Blobs, several handles, transactions, and `await using`. */
const SLICE = [
  ...["encoding", "conditional publish", "publishAll", "transactions"].flatMap((chapter) =>
    Object.keys(suite[chapter]).map((name) => [chapter, name]),
  ),
  ["publishing", "what was written is there after every handle has closed"],
  ["ownership", "members that stall, leave and abort at random still process each input once, in order"],
];

describe("IndexedDB in WebKit", () => {
  const webkit = new WebKit();
  let server: FileServer;
  before(async () => {
    server = await serveFiles({ ...ROUTES, "/suite.js": { type: "text/javascript", body: await lowered() } });
    await webkit.start(server.url);
  });
  after(() => Promise.all([webkit.close(), server.close()]));

  const run: Runner = (chapter, name) => webkit.call("/suite.js", "run", chapter, name);
  // scripts/webkit.ts sets this.
  if (process.env.FENCELOG_WEBKIT === "all") {
    conform(run);
  } else {
    for (const [chapter, name] of SLICE) {
      test(name, async () => assert.deepEqual(await run(chapter, name), { status: "passed" }));
    }
  }

  test("no error or rejection goes unhandled", async (t) => {
    t.diagnostic(`WebKitGTK ${webkit.version}`);
    assert.deepEqual(await webkit.uncaught(), []);
  });
});

/** WebKit has no `await using`, so the suite is compiled down as an app would be. The package is served as built. */
async function lowered(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "../browser/scripts/conformance.ts")],
    bundle: true,
    external: ["fencelog"],
    format: "esm",
    target: "es2022",
    write: false,
  });
  return outputFiles[0].text;
}
