// fencelog's trials in a page. Each gives milliseconds for each unit of its work, unless it says otherwise.

import { deleteLog, type Log, memory, openLog } from "fencelog";
import { watchEngine } from "../../tests/conformance/engine.ts";
import { seeded } from "../../tests/support/random.ts";
import { heldBytes } from "../peers/indexeddb.ts";
import * as sizes from "../sizes.ts";
import { audit, BATCH, batchAt, jsonBytes, kind, recordsAt, timed, timedEach, type Value, valueAt } from "../values.ts";
import * as workloads from "../workloads.ts";

const { events, fill } = workloads;
const random = seeded(2);

async function onNewLog<T>(work: (log: Log) => Promise<T>): Promise<T> {
  const log = await openLog("trial");
  try {
    return await work(log);
  } finally {
    await log.close();
    await deleteLog("trial");
  }
}

async function onLog<T>(name: string, work: (log: Log) => Promise<T>): Promise<T> {
  const log = await openLog(name);
  return work(log).finally(() => log.close());
}

export async function prepare(): Promise<void> {
  await onLog(`replayed ${kind}`, async (log) => fill(await events(log), sizes.REPLAYED));
}

export async function prepareVisits(): Promise<void> {
  const counts = { small: sizes.SMALL_LOG, large: sizes.LARGE_LOG };
  for (const [name, count] of Object.entries(counts)) await onLog(name, async (log) => fill(await events(log), count));
}

export const batches = () => onNewLog((log) => workloads.batches(log, sizes.BATCHED));
export const single = () => onNewLog((log) => workloads.singles(log, sizes.SINGLES));
export const conditional = () => onNewLog((log) => workloads.singles(log, sizes.SINGLES, true));
export const replay = () =>
  onLog(`replayed ${kind}`, async (log) => workloads.replay(await events(log), sizes.REPLAYED));

/** Keys and values as IndexedDB gives them back, the reserve included, for each byte of the values' JSON. */
export const stored = () =>
  onNewLog(async (log) => {
    await fill(await events(log), sizes.BATCHED);
    return { storedPerByte: (await heldBytes("trial")) / jsonBytes(sizes.BATCHED) };
  });

/** Several bursts by default, since one is over too soon to time well. */
export const burst = (bursts = 10) =>
  onNewLog(async (log) => {
    const topic = await events(log);
    const ms = await timedEach(bursts, (round) =>
      Promise.all(
        Array.from({ length: sizes.BURST }, (_, at) => topic.publish({ value: valueAt(round * sizes.BURST + at) })),
      ),
    );
    await workloads.replay(topic, bursts * sizes.BURST);
    return ms / sizes.BURST;
  });

export const twoTopics = () =>
  onNewLog(async (log) => {
    const topics = [await events(log), await log.topic<Value>("others")];
    const ms = await timedEach(sizes.SINGLES, (index) =>
      log.publishAll(topics.map((topic) => ({ topic, records: [{ value: valueAt(index) }] }))),
    );
    for (const topic of topics) await workloads.replay(topic, sizes.SINGLES);
    return ms;
  });

/** Each publish goes to another partition, which is the worst case for folding. */
export const manyPartitions = () =>
  onNewLog(async (log) => {
    const topic = await log.topic<Value>("events", { partitions: sizes.MANY });
    const all = Array.from({ length: sizes.MANY }, (_, partition) => ({
      topic,
      partition,
      records: [{ value: valueAt(0) }],
    }));
    await log.publishAll(all);
    const ms = await timedEach(sizes.SINGLES, (partition) => topic.publish({ value: valueAt(1) }, { partition }));
    for (let partition = 0; partition < sizes.SINGLES; partition += 7) {
      const records = await topic.read({ partition }).toArray();
      audit(
        records.map(({ value }) => value),
        2,
      );
    }
    return ms;
  });

const producers = (count: number) => () =>
  onNewLog(async (log) => {
    const topic = await events(log);
    const all = await Promise.all(Array.from({ length: count }, (_, index) => log.producer({ id: `writer ${index}` })));
    const ms = await timedEach(sizes.SINGLES, (index) => all[index % count].publish(topic, { value: valueAt(index) }));
    await workloads.replay(topic, sizes.SINGLES);
    return ms;
  });
export const oneProducer = producers(1);
export const manyProducers = producers(sizes.MANY);

const visits = (name: string, count: number) => async () => {
  const times = 20;
  let ms = 0;
  for (let visit = 0; visit < times; visit++) {
    const from = random.below(count);
    const started = performance.now();
    await onLog(name, async (log) => {
      const topic = await events(log);
      await topic.publish({ value: valueAt(0) });
      const { value: record } = await topic.read({ from })[Symbol.asyncIterator]().next();
      ms += performance.now() - started;
      if (record.value.note !== valueAt(from).note) throw new Error(`Offset ${from} came back wrong`);
    });
  }
  return ms / times;
};
export const visitSmall = visits("small", sizes.SMALL_LOG);
export const visitLarge = visits("large", sizes.LARGE_LOG);

export async function inMemory(): Promise<number> {
  const log = await openLog(memory());
  return workloads.batches(log, sizes.BATCHED).finally(() => log.close());
}

/** The least that any store of JSON bytes has to do. */
export async function encodingAlone(): Promise<number> {
  const [encoder, bytes] = [new TextEncoder(), new Uint8Array(200 * BATCH)];
  let at = 0;
  const ms = await timed(sizes.BATCHED, () => {
    for (let index = 0; index < sizes.BATCHED / BATCH; index++) {
      at = 0;
      for (const value of batchAt(index)) at += encoder.encodeInto(JSON.stringify(value), bytes.subarray(at)).written;
    }
  });
  if (at !== 100 * BATCH) throw new Error("The values are not of 100 bytes");
  return ms;
}

/** Writes and replays a million records, while a chain of messages finds the longest time that the thread was held. */
export async function million(): Promise<{ heapMiB: number; longestTaskMs: number }> {
  const [log, engine] = await watchEngine(() => openLog("million"));
  const topic = await events(log);
  let [last, longestTaskMs] = [performance.now(), 0];
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    longestTaskMs = Math.max(longestTaskMs, performance.now() - last);
    last = performance.now();
    port2.postMessage(0);
  };
  port2.postMessage(0);
  for (let index = 0; index < sizes.LARGE_LOG / BATCH; index++) await topic.publish(recordsAt(index));
  await workloads.replay(topic, sizes.LARGE_LOG);
  port1.close();
  await log.close();
  await deleteLog("million");
  return { heapMiB: engine.heapBytes / 2 ** 20, longestTaskMs };
}
