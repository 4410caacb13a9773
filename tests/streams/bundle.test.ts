// An app pays only for the helpers that it imports.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { root } from "../../scripts/paths.ts";

/** For each helper, words that are in its code alone. */
const MARKS = {
  publishSeries: "The options of publishSeries",
  stateMachine: "fencelog.snapshot.",
  table: '"table"',
  processor: "This step is over",
  drain: "idempotencyKey",
  mirror: "mirrored into itself",
};

async function bundled(contents: string): Promise<string> {
  const options = { bundle: true, minify: true, format: "esm", write: false, logLevel: "error" } as const;
  return (await build({ stdin: { contents, resolveDir: root }, ...options })).outputFiles[0].text;
}

const OPEN = 'export { openLog } from "fencelog/slim";';

for (const helper of Object.keys(MARKS)) {
  test(`a bundle that imports ${helper} has no other helper`, async (t) => {
    const code = await bundled(`${OPEN} export { ${helper} } from "fencelog/streams";`);
    t.diagnostic(`${helper} adds ${gzipSync(code).length - gzipSync(await bundled(OPEN)).length} bytes gzipped`);
    const found = Object.entries(MARKS).flatMap(([name, mark]) => (code.includes(mark) ? [name] : []));
    assert.deepEqual(found, [helper]);
  });
}

test("an app that uses the helpers over HTTP loads no wasm", async () => {
  const code = await bundled('export { connect } from "fencelog/http"; export * from "fencelog/streams";');
  assert.ok(!code.includes("WebAssembly"));
  assert.ok((await bundled(OPEN)).includes("WebAssembly"), "the search would not have found it");
});
