// Large amounts of data through one tab.

import { bytes, openLog, type TopicOptions } from "fencelog";
import { equal, ok } from "../../conformance/assert.ts";
import { watchEngine } from "../../conformance/engine.ts";
import { range } from "../../conformance/records.ts";
import { seeded } from "../../support/random.ts";
import { heldBytes } from "./database.ts";

const BATCH = 1000;

/** The values of the `index`th thousand records. They do not compress. */
function batch(index: number, size: number) {
  const block = seeded(index).bytes(BATCH * size);
  return range(0, BATCH).map((at) => block.subarray(at * size, (at + 1) * size));
}

async function open(name: string, options: TopicOptions<Uint8Array<ArrayBuffer>> = {}) {
  const [log, engine] = await watchEngine(() => openLog(name));
  return { log, engine, topic: await log.topic("events", { codec: bytes, ...options }) };
}

/** Writes `count` records of `size` bytes, a thousand to a call and a few calls at a time. */
export async function write(
  name: string,
  count: number,
  size: number,
  options: Pick<TopicOptions<never>, "retention" | "compact"> = {},
) {
  const { log, engine, topic } = await open(name, options);
  const started = performance.now();
  const inFlight: Promise<unknown>[] = [];
  for (const index of range(0, count / BATCH)) {
    const records = batch(index, size).map((value, key) => ({ key: options.compact ? `key ${key}` : null, value }));
    if (inFlight.push(topic.publish(records)) === 4) await inFlight.shift();
  }
  await Promise.all(inFlight);
  const ms = Math.round(performance.now() - started);
  // Read now, and with no call to `maintain`: housekeeping has to keep up by itself.
  const { storedBytes } = await log.describe();
  await log.close();
  return { ms, storedBytes, heapBytes: engine.heapBytes };
}

/** Reads what `write` wrote, holds every byte to be right, and says which offsets there were. */
export async function check(name: string, size: number) {
  const { log, engine, topic } = await open(name);
  const started = performance.now();
  let expected = { index: -1, values: [] as Uint8Array[] };
  let [first, last, count] = [-1, -1, 0];
  for await (const records of topic.read().batches()) {
    for (const { offset, value } of records) {
      const index = Math.floor(offset / BATCH);
      if (index !== expected.index) expected = { index, values: batch(index, size) };
      equal(value, expected.values[offset % BATCH]);
      ok(offset > last, "the offsets do not rise");
      if (count++ === 0) first = offset;
      last = offset;
    }
  }
  const ms = Math.round(performance.now() - started);
  await log.close();
  return { first, last, count, ms, heapBytes: engine.heapBytes };
}

export async function maintain(name: string) {
  await using log = await openLog(name);
  await log.maintain();
  return (await log.describe()).storedBytes;
}

/** What the database holds, and what the browser charges the whole origin. */
export async function space(name: string) {
  return { held: await heldBytes(name), usage: (await navigator.storage.estimate()).usage ?? 0 };
}
