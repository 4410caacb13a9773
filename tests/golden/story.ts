// Writes a golden log: every kind of stored value and of state, both in the checkpoint and in frames. Runs anywhere.

import { bytes, type Log, LogError, type LogStorage, openLog } from "fencelog";
import { serveStreams } from "fencelog/durable-streams";
import { serve } from "fencelog/http";
import { mirror } from "fencelog/streams";
import { DAY_MS, KiB, MiB, numbered, range, take } from "../conformance/records.ts";
import { withStores } from "../conformance/stored.ts";

/** The clock stands still at this time, so that nothing in the log runs out before a test wants it to. */
export const THEN = Date.UTC(2030, 0, 1);

/** The same states are made twice: before the journal is folded for the last time, and after. */
export const ERAS = ["folded", "framed"];

export async function writeStory(storage: LogStorage): Promise<void> {
  await writeEarlierVisits(storage);
  const tab = killable(storage);
  const log = await openLog(tab.storage, { now: () => THEN });
  await writeStates(log, "folded");
  await writeStatesOfFormat2(log, "folded");
  await writeBulk(log);
  await writeStates(log, "framed");
  await writeStatesOfFormat2(log, "framed");
  // As a tab that is killed, it leaves its session, its members and its open transactions behind.
  tab.kill();
  await log.close();
}

/** Leaves a page of histories, a reply too large for the checkpoint, and a jump of the clock. */
async function writeEarlierVisits(storage: LogStorage): Promise<void> {
  for (const visit of range(0, 18)) {
    const tab = killable(storage);
    const log = await openLog(tab.storage, { now: () => (visit === 0 ? THEN + 365 * DAY_MS : THEN) });
    const visits = await log.topic("visits");
    if (visit === 0) await log.producer({ id: "early", leaseMs: 7 * DAY_MS });
    const checks = range(0, 40).map(() => ({ topic: visits, records: [], expectedOffset: visit }));
    await log.publishAll([...checks, { topic: visits, records: [{ value: visit }] }]);
    if (visit === 1) tab.kill();
    await log.close();
  }
}

async function writeStates(log: Log, era: string): Promise<void> {
  await (await log.topic(`${era}-deleted`)).publish({ value: "gone" });
  await log.deleteTopic(`${era}-deleted`);

  const orders = await log.topic(`${era}-orders`, { partitions: 2 });
  await log.topic(`${era}-orders`, { retention: { ms: DAY_MS, bytes: MiB, consumedBy: [`${era}-billing`] } });
  const records = [
    { key: "naïve 🔑", value: { total: 1 }, headers: { trace: "t", raw: new Uint8Array([0, 255]) }, timestamp: 7 },
    { key: new Uint8Array([255, 0]), value: null },
    ...numbered(2, 5),
  ];
  await log.publishAll([0, 1].map((partition) => ({ topic: orders, partition, records })));
  await orders.trim(2, 1);

  const consumer = await log.consumer({ group: `${era}-billing`, topics: [orders] });
  await consumer.seek(orders, 0, 2);
  await consumer.commit();
  await log.setOffset(`${era}-deleted`, orders, 3, 0);
  await log.deleteGroup(`${era}-deleted`);

  const series = await log.topic(`${era}-series`);
  await log.producer({ id: `${era}-numberer` });
  const numberer = await log.producer({ id: `${era}-numberer`, leaseMs: 7 * DAY_MS });
  await numberer.publishFrom(series, numbered(0, 3), { sequence: 0 });

  const job = await mirror(log, { group: `${era}-mirror`, input: series, to: await log.topic(`${era}-mirrored`) });
  await job.caughtUp();
  await job.close();

  const ledger = await log.topic(`${era}-ledger`);
  const clerk = await log.producer();
  const auditor = await log.consumer({ group: `${era}-audit`, topics: [series] });
  await clerk.transaction((transaction) => transaction.publish(ledger, { value: "committed" }));
  const aborted = await clerk.begin();
  await aborted.publish(ledger, { value: "aborted" });
  await aborted.abort();
  const open = await clerk.begin();
  await open.publish(ledger, { value: "open" });
  await take(auditor, 2);
  await open.sendOffsets(auditor);
  await ledger.publish({ value: "held back" });
}

async function writeStatesOfFormat2(log: Log, era: string): Promise<void> {
  const accounts = await log.topic(`${era}-accounts`, { index: true });
  // The last record is large enough for a segment and a run of their own.
  const values = [...range(0, 5), "x".repeat(40 * KiB)];
  await accounts.publish(values.map((value, index) => ({ key: `account ${index % 4}`, value })));

  const reply = await log.topic(`${era}-reply`, { metadata: { state: "open" }, expiry: { at: THEN + DAY_MS } });
  await reply.publish({ value: "done" }, { update: { metadata: { state: "done" }, close: true } });

  await postOnce(log, era);
  const streams = serveStreams(log, { authorize: () => true });
  const send = (method: string, name: string, init: RequestInit = {}) =>
    streams(new Request(`http://golden/v1/stream/${era}-${name}`, { method, ...init }));
  await send("PUT", "source", { body: "inherited" });
  await send("PUT", "fork", { headers: { "stream-forked-from": `/v1/stream/${era}-source` } });
  await send("DELETE", "source");
}

/** Gives the offset in the receipt. */
export async function postOnce(log: Log, era: string): Promise<number> {
  const headers = { "content-type": "application/json", "idempotency-key": "golden" };
  const body = JSON.stringify({ records: [{ value: "once" }] });
  const request = new Request(`http://golden/records?topic=${era}-posted`, { method: "POST", headers, body });
  return (await (await serve(log, { authorize: () => true })(request)).json()).offset;
}

async function writeBulk(log: Log): Promise<void> {
  // A segment that is compressed, which Chromium keeps as a Blob, and one too large for that, which SQLite splits over rows.
  const files = await log.topic("files", { codec: bytes });
  for (const size of [40 * KiB, 2 * MiB + 1])
    await files.publish({ value: new Uint8Array(size).map((_, at) => at % 7) });

  const attempts = await log.topic("attempts");
  const producer = await log.producer({ id: "attempter" });
  for (const value of range(0, 44)) {
    const transaction = await producer.begin();
    await transaction.publish(attempts, { value });
    await (value % 10 === 0 ? transaction.commit() : transaction.abort());
  }

  const settings = await log.topic("settings", { compact: { tombstoneMs: DAY_MS } });
  await settings.publish(range(0, 9).map((value) => ({ key: `key ${value % 3}`, value })));
  await settings.publish({ key: "key 0", value: null });
  // Compaction folds the journal first.
  await log.maintain();
}

/** A storage that can be cut off. It does without locks, which would differ between storages, and without the reserve. */
function killable(real: LogStorage): { storage: LogStorage; kill(): void } {
  let isDead = false;
  const storage = withStores(real, (store) => {
    const transact = store.transact.bind(store);
    store.transact = (...work) => (isDead ? Promise.reject(new LogError("CLOSED", "Dead.")) : transact(...work));
    Object.defineProperties(store, { needsReserve: { value: false }, locks: { value: undefined } });
  });
  return { storage, kill: () => (isDead = true) };
}
