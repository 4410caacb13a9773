// The same work through idb, Dexie and bare IndexedDB, all at strict durability. Each gives milliseconds for each record.

import { Dexie } from "dexie";
import { deleteDB, type IDBPDatabase, openDB, unwrap } from "idb";
import * as sizes from "../sizes.ts";
import { audit, BATCH, batchAt, keyedAt, kind, timed, timedEach, type Value, valueAt } from "../values.ts";

const STRICT = { durability: "strict" } as const;

async function onNewDatabase(count: number, work: (database: IDBPDatabase) => Promise<number>): Promise<number> {
  const database = await openDB("peer", 1, { upgrade: (fresh) => void fresh.createObjectStore("events") });
  const ms = await work(database);
  audit((await database.getAll("events")).flat(), count);
  database.close();
  await deleteDB("peer");
  return ms;
}

/** One transaction with one put, committed at once, with no library in between. */
function put(database: IDBPDatabase, value: unknown, key: number): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const transaction = (unwrap(database) as IDBDatabase).transaction("events", "readwrite", STRICT);
    transaction.objectStore("events").put(value, key);
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
    transaction.commit();
  });
}

export const barePut = () =>
  onNewDatabase(sizes.SINGLES, (database) => timedEach(sizes.SINGLES, (index) => put(database, valueAt(index), index)));

/** As `barePut`, on a database that has been idle for a moment, as it is when a latency is measured. */
export const bareIdlePut = () =>
  onNewDatabase(sizes.PINGS, async (database) => {
    let ms = 0;
    for (let index = 0; index < sizes.PINGS; index++) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      ms += await timed(1, () => put(database, valueAt(index), index));
    }
    return ms / sizes.PINGS;
  });

/** An array of records in each put, with no offsets, checksums or guarantees. */
export const limit = () =>
  onNewDatabase(
    sizes.BATCHED,
    async (database) =>
      (await timedEach(sizes.BATCHED / BATCH, (index) => put(database, batchAt(index), index))) / BATCH,
  );

export const idbBurst = () =>
  onNewDatabase(sizes.BURST, (database) => {
    const write = (_: unknown, index: number) => {
      const transaction = database.transaction("events", "readwrite", STRICT);
      return Promise.all([transaction.store.put(valueAt(index), index), transaction.done]);
    };
    return timed(sizes.BURST, () => Promise.all(Array.from({ length: sizes.BURST }, write)));
  });

/** The keys and values in the database of a log. */
export async function heldBytes(name: string): Promise<number> {
  const database = await openDB(name);
  const rows = [...(await database.getAllKeys("fencelog")), ...(await database.getAll("fencelog"))];
  database.close();
  return new Blob(rows).size;
}

/** By default no index but the key, which is outside the value. No cache for live queries to keep up. */
async function openDexie<Row = Value>(name: string, indexes = "++") {
  const dexie = new Dexie(name, { chromeTransactionDurability: "strict", cache: "disabled" });
  dexie.version(1).stores({ events: indexes });
  await dexie.open();
  return { dexie, table: dexie.table<Row, number>("events") };
}

export async function prepare(): Promise<void> {
  const { dexie, table } = await openDexie(`dexie replayed ${kind}`);
  for (let index = 0; index < sizes.REPLAYED / BATCH; index++) await table.bulkAdd(batchAt(index));
  dexie.close();
}

export async function dexieBatches(): Promise<number> {
  const { dexie, table } = await openDexie("dexie");
  const ms = await timedEach(sizes.BATCHED_BY_DEXIE / BATCH, (index) => table.bulkAdd(batchAt(index)));
  audit(await table.toArray(), sizes.BATCHED_BY_DEXIE);
  await dexie.delete();
  return ms / BATCH;
}

export async function dexieIndexedBatches(): Promise<number> {
  const { dexie, table } = await openDexie<{ key: string; value: Value }>("dexie indexed", "++, key");
  const ms = await timedEach(sizes.BATCHED_BY_DEXIE / BATCH, (index) => table.bulkAdd(keyedAt(index)));
  audit(
    (await table.toArray()).map(({ value }) => value),
    sizes.BATCHED_BY_DEXIE,
  );
  await dexie.delete();
  return ms / BATCH;
}

export async function dexieReplay(): Promise<number> {
  const { dexie, table } = await openDexie(`dexie replayed ${kind}`);
  return timed(sizes.REPLAYED, async () => audit(await table.toArray(), sizes.REPLAYED)).finally(() => dexie.close());
}
