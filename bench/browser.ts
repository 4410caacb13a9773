// The trials in one real browser, with a profile on disk.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { type BrowserName, launch, type Page, type Route, serveFiles } from "../tests/support/browser.ts";
import * as sizes from "./sizes.ts";
import { asNested, interleave, nested, type Samples, type Trial } from "./trial.ts";
import type { Kind } from "./values.ts";

/** Trials that are compared run next to each other, since a disk's pace can change within seconds. */
const TRIALS = [
  ["fencelog.million", "fencelog.visitLarge", "fencelog.visitSmall"],
  ["fencelog.inMemory", "fencelog.encodingAlone"],
  ["peers.dexieReplay", "fencelog.replay", "sqlite.replay"],
  ["peers.limit", "sqlite.batches", "fencelog.batches", "peers.dexieBatches"],
  ["fencelog.burst", "peers.idbBurst"],
  ["fencelog.manyProducers", "fencelog.oneProducer"],
  ["fencelog.manyPartitions", "fencelog.twoTopics", "fencelog.single", "peers.barePut", "fencelog.conditional"],
  ["keys.small", "keys.large", "keys.byOffset", "keys.byKey"],
  ["keys.plainBatches", "keys.indexedBatches", "peers.dexieIndexedBatches"],
  ["peers.bareIdlePut", "tabs.latency"],
  ["tabs.one", "tabs.four"],
].flat();
const NESTED_TRIALS = [
  ["fencelog.million", "fencelog.stored"],
  ["peers.dexieReplay", "fencelog.replay", "sqlite.replay"],
  ["peers.limit", "sqlite.batches", "fencelog.batches", "peers.dexieBatches"],
  ["fencelog.single", "peers.barePut"],
  ["tabs.one", "tabs.four"],
].flat();
/** Each is the first work of a new page, with these parameters. */
const COLD_TRIALS = { "fencelog.burst": [1], "peers.idbBurst": [], "fencelog.conditional": [], "peers.barePut": [] };
/** Lets the browser finish deleting the last trial's database. */
const PAUSE_MS = 200;

export async function measureBrowser(name: BrowserName, rounds: number, only: RegExp): Promise<[string, Samples]> {
  await using site = await serve();
  await using browser = await launch(name);
  const pages: Page[] = [];
  while (pages.length < 4) {
    const page = await browser.newPage();
    await page.goto(site.url);
    pages.push(page);
  }
  const [page, other] = pages;
  await page.bringToFront();

  const inSeveralTabs: Record<string, Trial> = {
    "tabs.one": async () => (await writeAtOnce([page])).ms,
    "tabs.four": () => writeAtOnce(pages).then(({ ms, leastShare }) => ({ "tabs.four": ms, leastShare })),
    "tabs.latency": () => latency(page, other),
  };
  const withValues = (kind: Kind, trial: string): Trial => {
    let isPrepared = !/replay|visitLarge/i.test(trial);
    return async () => {
      for (const each of pages) await call(each, "chooseValues", kind);
      if (!isPrepared) await call(page, `${trial.split(".")[0]}.prepare${/visit/.test(trial) ? "Visits" : ""}`);
      isPrepared = true;
      return inSeveralTabs[trial]?.() ?? sleep(PAUSE_MS).then(() => call(page, trial));
    };
  };
  const onColdPage = (trial: string, parameters: unknown[]) => async () => {
    const cold = await browser.newPage();
    await cold.goto(site.url);
    await sleep(PAUSE_MS);
    const ms = await call(cold, trial, ...parameters);
    await cold.close();
    await page.bringToFront();
    return ms;
  };
  const trials = [
    ...TRIALS.map((trial) => [trial, withValues("flat", trial)] as const),
    ...NESTED_TRIALS.map((trial) => [nested(trial), asNested(withValues("nested", trial))] as const),
    ...Object.entries(COLD_TRIALS).map((trial) => [`cold.${trial[0]}`, onColdPage(...trial)] as const),
  ].filter(([trial]) => only.test(trial));
  return [await browser.version(), await interleave(name, Object.fromEntries(trials), rounds)];
}

function call<T = number>(page: Page, name: string, ...parameters: unknown[]): Promise<T> {
  const result = page.evaluate(`bench.${name}(...${JSON.stringify(parameters)})`) as Promise<T>;
  return result.catch((cause) => Promise.reject(new Error(`${name} failed`, { cause })));
}

async function onSharedLog<T>(pages: Page[], work: () => Promise<T>): Promise<T> {
  for (const page of pages) await call(page, "tabs.open");
  const result = await work();
  for (const page of pages) await call(page, "tabs.close");
  await call(pages[0], "tabs.remove");
  return result;
}

function writeAtOnce(pages: Page[]): Promise<{ ms: number; leastShare: number }> {
  return onSharedLog(pages, async () => {
    const writing = Promise.all(pages.map((page, key) => call(page, "tabs.publishOnCue", `${key}`)));
    await sleep(PAUSE_MS);
    await call(pages[0], "tabs.cue", sizes.TABS_MS);
    const counts = await writing;
    await call(pages[0], "tabs.check", { ...counts });
    const total = counts.reduce((sum, count) => sum + count);
    return { ms: sizes.TABS_MS / total, leastShare: Math.min(...counts) / total };
  });
}

function latency(writer: Page, reader: Page): Promise<number> {
  return onSharedLog([writer, reader], async () => {
    const echoing = call(reader, "tabs.echo", sizes.PINGS);
    await sleep(PAUSE_MS);
    return (await Promise.all([call(writer, "tabs.ping", sizes.PINGS), echoing]))[0];
  });
}

async function serve() {
  const { outputFiles } = await build({
    entryPoints: ["page/main.ts", "peers/sqlite-worker.ts"].map((file) => join(import.meta.dirname, file)),
    entryNames: "[name]",
    outdir: "/",
    bundle: true,
    format: "esm",
    target: "es2022",
    write: false,
  });
  const routes: Record<string, Route> = {
    "/": { type: "text/html", body: '<!doctype html><script type="module" src="/main.js"></script>' },
    "/sqlite3.wasm": join(import.meta.dirname, "peers/node_modules/@sqlite.org/sqlite-wasm/dist/sqlite3.wasm"),
  };
  for (const { path, contents } of outputFiles) routes[path] = { type: "text/javascript", body: contents };
  // An isolated page has a precise clock.
  const isolation = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };
  return serveFiles(routes, isolation);
}
