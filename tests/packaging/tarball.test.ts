import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { build } from "esbuild";
import { root } from "../../scripts/paths.ts";
import { Project, tarball } from "./project.ts";

const project = await Project.create("types");
const installed = project.path("node_modules/fencelog");
const files = readdirSync(installed, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => relative(installed, join(entry.parentPath, entry.name)));

/** The files that importing `specifier` loads. */
async function loadedBy(specifier: string): Promise<Buffer[]> {
  const options = { bundle: true, format: "esm", write: false, metafile: true } as const;
  const { metafile } = await build({ absWorkingDir: project.folder, entryPoints: [specifier], ...options });
  return Object.keys(metafile.inputs).map((path) => readFileSync(project.path(path)));
}

const gzippedSize = (contents: Buffer[]) => contents.reduce((sum, content) => sum + gzipSync(content).length, 0);
const engine = readFileSync(join(installed, "pkg/wasm/engine.wasm"));

function inlinesEngine(script: Buffer): boolean {
  const gzipped = script.toString().match(/H4sI[\w+/=]+/g) ?? [];
  return gzipped.some((base64) => gunzipSync(Buffer.from(base64, "base64")).equals(engine));
}

test("the main entry, with its chunks and its wasm, is at most 178 kB gzipped", async (t) => {
  const loaded = await loadedBy("fencelog");
  t.diagnostic(`fencelog: ${gzippedSize(loaded)} bytes gzipped`);
  assert.ok(loaded.some(inlinesEngine), "the wasm was not counted");
  assert.ok(gzippedSize(loaded) <= 178_000, `it is ${gzippedSize(loaded)} bytes`);
});

test("bundled, the main entry is at most 174 kB gzipped, and 196 with a replica and React's hooks", async (t) => {
  const options = { bundle: true, minify: true, format: "esm", write: false } as const;
  const main = 'export * from "fencelog";';
  const device = `${main} export { defineSpace, openReplica } from "fencelog/sync"; export * from "fencelog/react";`;
  for (const [contents, mostBytes] of [
    [main, 174_000],
    [device, 196_000],
  ] as const) {
    const stdin = { contents, resolveDir: project.folder };
    const bundle = Buffer.from((await build({ stdin, external: ["react"], ...options })).outputFiles[0].contents);
    t.diagnostic(`${gzippedSize([bundle])} bytes gzipped: ${contents}`);
    assert.ok(inlinesEngine(bundle), "the wasm was not counted");
    assert.ok(gzippedSize([bundle]) <= mostBytes, `it is ${gzippedSize([bundle])} bytes`);
  }
});

test("the slim entry does not load the inlined wasm", async (t) => {
  const loaded = await loadedBy("fencelog/slim");
  t.diagnostic(`fencelog/slim: ${gzippedSize(loaded)} bytes gzipped, and engine.wasm ${gzippedSize([engine])}`);
  assert.ok(!loaded.some(inlinesEngine));
});

test("the tarball holds the build, the manual and the licences, and nothing else", () => {
  const expected = /^(pkg\/dist\/.*\.(js|js\.map|d\.ts)|pkg\/wasm\/.*\.wasm|docs\/[\w-]+\.(md|png|svg))$/;
  const rest = files.filter((file) => !expected.test(file));
  assert.deepEqual(rest.sort(), ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "package.json", "pkg/wasm/NOTICES.txt"]);
});

test("every link and picture of the README is in the tarball", () => {
  const targets: string[] =
    readFileSync(join(installed, "README.md"), "utf8").match(/(?<=\]\()(?!https:)[^)#]+/g) ?? [];
  assert.ok(targets.includes("docs/installing.md"));
  assert.deepEqual(
    targets.filter((target) => !files.includes(target)),
    [],
  );
});

test("no file names a folder of the machine that built it", () => {
  for (const file of files) {
    const content = readFileSync(join(installed, file));
    for (const folder of [`${root}/`, `${homedir()}/`, "/registry/src/"]) {
      assert.ok(!content.includes(folder), `${file} names ${folder}`);
    }
  }
});

test("publint has no complaint", async () => {
  assert.match(await project.run("publint", ["--strict", "--level=warning", await tarball()]), /All good/);
});

test("are-the-types-wrong finds nothing but that the package is an ES module", async () => {
  const flags = ["--ignore-rules=cjs-resolves-to-esm", "--exclude-entrypoints=engine.wasm", "--no-definitely-typed"];
  assert.match(await project.run("attw", [await tarball(), ...flags]), /No problems found/);
});

const COMPILERS = {
  "TypeScript 5.7": join(import.meta.dirname, "tools/node_modules/typescript-5/bin/tsc"),
  "the current TypeScript": join(root, "node_modules/typescript/bin/tsc"),
};
const SETTINGS = {
  "a bundled app": ["--module", "esnext", "--moduleResolution", "bundler", "--lib", "es2022,dom"],
  "a Node program": [
    "--module",
    "node16",
    "--lib",
    "es2022",
    "--typeRoots",
    join(root, "node_modules/@types"),
    "--types",
    "node",
  ],
};

for (const [compiler, tsc] of Object.entries(COMPILERS)) {
  for (const [kind, settings] of Object.entries(SETTINGS)) {
    test(`the types accept good use and refuse bad use in ${kind}, under ${compiler}`, async () => {
      const flags = ["--noEmit", "--strict", "--skipDefaultLibCheck", "--target", "es2022", ...settings];
      assert.equal(await project.run("node", [tsc, ...flags, "usage.ts"]), "");
    });
  }
}
