// Compiled, never run: what programs do with the main entry. A change that stops this compiling breaks them too.

import type * as fencelog from "fencelog";
import { bytes, deleteLog, indexedDb, json, LogError, memory, openLog, text } from "fencelog";
import * as slim from "fencelog/slim";

interface Order {
  total: number;
}

declare const log: fencelog.Log;
declare const orders: fencelog.Topic<Order>;
declare const notes: fencelog.Topic<string | null>;
declare const consumer: fencelog.Consumer<Order>;
declare const signal: AbortSignal;

export async function opening(module: WebAssembly.Module) {
  const options: fencelog.OpenOptions = { now: () => 0, signal };
  const storages: (string | fencelog.LogStorage)[] = ["a", memory(), indexedDb("a", { durability: "relaxed" })];
  for (const storage of storages) {
    await using opened: fencelog.Log = await openLog(storage, options);
    await opened.close();
    await deleteLog(storage);
  }
  for (const wasm of [module, new ArrayBuffer(0), new Uint8Array(), new URL("file:///a"), "a"]) {
    (await slim.openLog(slim.indexedDb("a"), { wasm, signal })) satisfies fencelog.Log;
  }
}

export async function topics() {
  const dates: fencelog.Codec<Date> = { encode: String, decode: (data) => new Date(new TextDecoder().decode(data)) };
  const options: fencelog.TopicOptions<Date> = { create: false, partitions: 2, codec: dates, compact: true };
  (await log.topic("a", options)) satisfies fencelog.Topic<Date>;
  (await log.topic("a", { codec: text, compact: { tombstoneMs: 1 } })) satisfies fencelog.Topic<string>;
  (await log.topic<Order>("a", { codec: json })) satisfies fencelog.Topic<Order>;
  const files = await log.topic("a", { codec: bytes, retention: { ms: 1, bytes: 1, consumedBy: ["a"] } });
  for await (const { value } of files.read()) new Blob([value]);

  [orders.name, orders.id] satisfies string[];
  [orders.partitions, orders.partitionFor("a"), orders.partitionFor(new Uint8Array())] satisfies number[];
  (await orders.offsets(1)) satisfies { start: number; stable: number; end: number };
  await Promise.all([orders.trim(1), orders.trim(1, 1), log.deleteTopic("a")]);
}

export async function publishing() {
  const record: fencelog.NewRecord<Order> = { key: null, value: { total: 1 }, timestamp: 1 };
  const options: fencelog.PublishOptions = { partition: 0, expectedOffset: 0, trimBefore: 0 };
  const receipt: fencelog.Receipt = await orders.publish([record], options);
  receipt satisfies { topic: string; partition: number; offset: number; nextOffset: number };
  await notes.publish({ key: new Uint8Array(), value: null, headers: { a: "a", b: new Uint8Array() } });

  const write: fencelog.Write<Order> = { topic: orders, records: [record], ...options };
  const writes: fencelog.Writes<[Order, string | null]> = [write, { topic: notes, records: [] }];
  const consumed: fencelog.PublishAllOptions = { consumed: [consumer] };
  (await log.publishAll(writes, consumed)) satisfies fencelog.Receipt[];
  await log.publishAll([0, 1].map((partition) => ({ topic: orders, partition, records: [record] })));
}

export async function producing() {
  const options: fencelog.ProducerOptions = { id: "a", leaseMs: 1, transactionTimeoutMs: 1 };
  await using producer: fencelog.Producer = await log.producer(options);
  producer satisfies { id: string | undefined; pid: number; epoch: number; signal: AbortSignal };
  await producer.publish(orders, { value: { total: 1 } }, { expectedOffset: 0 });
  await producer.publishAll([{ topic: notes, records: [{ value: "a" }] }], { consumed: [consumer] });
  const sequence: number = await producer.nextSequence(orders, 0);
  const sent = await producer.publishFrom(orders, [{ value: { total: 1 } }], { sequence, partition: 0 });
  sent satisfies { skipped: number; appended: number; nextSequence: number };
  (await producer.renew()).expiresAt satisfies number | null;

  await using transaction: fencelog.Transaction = await producer.begin();
  await transaction.sendOffsets(consumer);
  await transaction.commit().catch(() => transaction.abort());
  (await producer.transaction((within) => within.publish(notes, [{ value: "a" }]))) satisfies fencelog.Receipt;
  (await producer.transaction(() => 1)) satisfies number;
  await Promise.all([producer.close(), log.deleteProducer("a")]);
}

export async function reading(isolation: fencelog.Isolation) {
  for (const from of [1, "start", "end", { timestamp: 1 }] satisfies fencelog.Position[]) {
    const options: fencelog.ReadOptions = { partition: 0, from, follow: true, isolation, signal };
    const reader: fencelog.Reader<Order> = orders.read(options);
    for await (const batch of reader.batches()) batch satisfies fencelog.LogRecord<Order>[];
    await consumer.seek(orders, 0, from);
    await log.setOffset("a", orders, reader.position, 0);
  }
  const [record] = await orders.read({ isolation: "read_uncommitted" }).toArray();
  record satisfies { topic: string; partition: number; offset: number; timestamp: number; key: string | null };
  record satisfies { value: Order; headers: Record<string, string> };
  record.raw satisfies { key: Uint8Array | null; value: Uint8Array | null; headers: [string, Uint8Array | null][] };
}

export async function consuming() {
  const options: fencelog.ConsumerOptions<Order> = { group: "a", topics: [orders], from: "end", stallMs: 1 };
  await using opened = await log.consumer({ ...options, isolation: "read_committed" });
  for await (const record of opened) await opened.commit(record);
  (await opened.poll({ maxRecords: 1, waitMs: 1, signal })) satisfies fencelog.LogRecord<Order>[];
  opened.assignment satisfies { topic: string; partition: number }[];
  (await opened.lag()) satisfies number;
  await Promise.all([opened.poll(), opened.commit(), opened.close(), log.deleteGroup("a")]);
}

export async function inspecting(error: unknown) {
  const { storedBytes, topics, producers, groups }: fencelog.LogInfo = await log.describe();
  [storedBytes, topics[0].partitions[0].stable, producers[0].epoch, groups[0].offsets[0].lag] satisfies number[];
  [topics[0].id, groups[0].name, producers[0].id ?? ""] satisfies string[];
  producers[0].inTransaction satisfies boolean;
  (await log.maintain()).nextDueAt satisfies number | null;
  const [damage]: fencelog.Damage[] = await log.verify({ onProgress: (done, total) => done / total });
  damage satisfies { topic?: string; partition?: number; from?: number; to?: number; reason: string };

  if (!(error instanceof LogError)) return;
  error satisfies Error & { code: fencelog.ErrorCode; retriable: boolean; topic?: string };
  [error.partition, error.offset, error.expected, error.actual] satisfies (number | undefined)[];
}
