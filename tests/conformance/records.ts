// Short ways to make records and to say what a log holds.

import type { Consumer, Log, LogRecord, ReadOptions, Topic } from "fencelog";
import { seeded } from "../support/random.ts";
import { eventually } from "./assert.ts";

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const DAY_MS = 86_400_000;

/** The integers from `from` up to, and not including, `to`. */
export function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/** Records whose values are `range(from, to)`. */
export function numbered(from: number, to: number) {
  return range(from, to).map((value) => ({ value }));
}

/** A numbered record that takes about `size` bytes however it is stored. */
export function padded<V>(value: V, size: number, key: string | null = null) {
  return { key, value, headers: { padding: seeded(size).bytes(size) } };
}

export function valuesOf<V>(records: LogRecord<V>[]): V[] {
  return records.map((record) => record.value);
}

export async function values<V>(topic: Topic<V>, options?: ReadOptions): Promise<V[]> {
  return valuesOf(await topic.read(options).toArray());
}

/** Each record as `[offset, value]`. */
export async function placed<V>(topic: Topic<V>, options?: ReadOptions): Promise<[number, V][]> {
  return (await topic.read(options).toArray()).map((record) => [record.offset, record.value]);
}

/** Starts following a partition. `next` gives the next value, or undefined once the reader has ended. */
export function follow<V>(topic: Topic<V>, options?: ReadOptions) {
  const reader = topic.read({ follow: true, ...options });
  const iterator = reader[Symbol.asyncIterator]();
  return { reader, next: async (): Promise<V | undefined> => (await iterator.next()).value?.value };
}

/** Polls until `count` records have been handed out. */
export async function take<V>(consumer: Consumer<V>, count: number): Promise<LogRecord<V>[]> {
  const records: LogRecord<V>[] = [];
  await eventually(`${count} records are polled`, async () => {
    records.push(...(await consumer.poll({ maxRecords: count - records.length })));
    return records.length >= count;
  });
  return records;
}

/** The offset that `group` has committed in a partition. */
export async function committed(log: Log, group: string, topic = "events", partition = 0) {
  const { offsets } = (await log.describe()).groups.find(({ name }) => name === group) ?? {};
  return offsets?.find((entry) => entry.topic === topic && entry.partition === partition)?.offset;
}

/** Disposes as an app would. WebKit has no `Symbol.asyncDispose` to call directly. */
export async function dispose(handle: AsyncDisposable): Promise<void> {
  await using _ = handle;
}
