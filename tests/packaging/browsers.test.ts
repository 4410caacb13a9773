import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, serveFiles } from "../support/browser.ts";
import { assertRoundTrips, Project } from "./project.ts";

const chromium = await launch("chromium");
after(() => chromium.close());

/** What `consumers/report.js` shows on the page at `url`. */
async function reportAt(url: string): Promise<string> {
  await using context = await chromium.createBrowserContext();
  const page = await context.newPage();
  const crashed = new Promise<never>((_, reject) => page.on("pageerror", reject));
  const shown = page.goto(url).then(() => page.waitForSelector("output", { timeout: 120_000 }));
  await Promise.race([shown, crashed]);
  return await page.$eval("output", (output) => output.textContent);
}

test("Vite's development server needs no configuration", async () => {
  const project = await Project.create("vite");
  await using server = await project.serve("vite", ["--host", "127.0.0.1", "--port", "0"]);
  assertRoundTrips(await reportAt(server.url), ["page", "slim", "worker"]);
});

test("a Vite build needs no configuration", async () => {
  const project = await Project.create("vite");
  await project.run("vite", ["build"]);
  await using server = await serveFiles({ "/": project.path("dist") });
  assertRoundTrips(await reportAt(server.url), ["page", "slim", "worker"]);
});

test("webpack needs no configuration, and warns of nothing but size", async () => {
  const project = await Project.create("webpack");
  const stats = JSON.parse(
    await project.run("webpack", ["--mode=production", "--no-performance", "--stats=errors-warnings", "--json"]),
  );
  assert.deepEqual(stats.warnings, []);
  await using server = await serveFiles({ "/": project.folder });
  assertRoundTrips(await reportAt(server.url), ["page", "slim", "worker"]);
});

test("with no bundler it runs in a page, a worker and a service worker, and slim takes every kind of wasm", async () => {
  const project = await Project.create("plain");
  await using server = await serveFiles({ "/": project.folder });
  const slim = ["slimFromString", "slimFromUrl", "slimFromBuffer", "slimFromView", "slimFromModule"];
  assertRoundTrips(await reportAt(server.url), ["page", "worker", "serviceWorker", ...slim]);
});
