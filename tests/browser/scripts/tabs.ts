// What one of several tabs does to a log that they share.

import { type Consumer, type Log, LogError, openLog, type Producer, type Topic, type Transaction } from "fencelog";
import { eventually, growsTo, outcome, sleep } from "../../conformance/assert.ts";
import { follow, numbered, padded, take, values, valuesOf } from "../../conformance/records.ts";
import { seeded } from "../../support/random.ts";

/** Longer than any test, so that no timeout can stand in for a Web Lock. */
const HOUR_MS = 3_600_000;

let log: Log;
let events: Topic<unknown>;
let output: Topic<unknown>;
let producer: Producer;
let transaction: Transaction;
let consumer: Consumer<unknown>;
let freezes = 0;

document.addEventListener("freeze", () => freezes++);

export async function open(name: string, partitions = 1) {
  log = await openLog(name);
  events = await log.topic("events", { partitions });
  output = await log.topic("output");
}

export const timesFrozen = () => freezes;
export const publish = (value: unknown) => events.publish({ value });
export const read = () => values(events);
export const readOutput = () => values(output);
export const verify = () => log.verify();

export function dropBroadcasts() {
  BroadcastChannel.prototype.postMessage = () => {};
}

/** Follows the topic from its start until it has given `count` values. */
export async function waitFor(count: number) {
  const { next } = follow(events);
  const seen = [];
  while (seen.length < count) seen.push(await next());
  return seen;
}

/** Reads the counter and writes it back one higher, until that has worked `times` times. Gives the refusals. */
export async function increment(times: number) {
  let [count, position, refusals] = [0, 0, 0];
  for (let done = 0; done < times; ) {
    const reader = events.read({ from: position });
    for await (const { value } of reader) count = value as number;
    position = reader.position;
    const result = await outcome(events.publish({ value: count + 1 }, { expectedOffset: position }));
    if (result === "ok") done++;
    else if (result === "OFFSET_MISMATCH") refusals++;
    else throw new Error(`An increment ended in ${result}`);
  }
  return refusals;
}

export async function begin(id: string, value: unknown) {
  producer = await log.producer({ id, transactionTimeoutMs: HOUR_MS });
  transaction = await producer.begin();
  await transaction.publish(events, { value });
  return { pid: producer.pid, epoch: producer.epoch };
}

export const commit = () => outcome(transaction.commit());

export async function signalled() {
  await eventually("the producer's signal aborts", () => producer.signal.aborted);
  return producer.signal.reason.code;
}

export async function join(stallMs = HOUR_MS) {
  consumer = await log.consumer({ group: "workers", topics: [events], stallMs });
}

export const poll = async (waitMs = 0) => valuesOf(await consumer.poll({ waitMs }));
export const takeValues = async (count: number) => valuesOf(await take(consumer, count));
export const commitOffsets = () => outcome(consumer.commit());

export async function feed(from: number, to: number) {
  const partitions = Array.from({ length: events.partitions }, (_, partition) => partition);
  await log.publishAll(partitions.map((partition) => ({ topic: events, partition, records: numbered(from, to) })));
}

/** Copies the input to the output for as long as the tab lives, by transactions and by `publishAll` in turn. */
export async function startForwarding(worker: number, stallMs = HOUR_MS) {
  await join(stallMs);
  producer = await log.producer({ transactionTimeoutMs: stallMs });
  const random = seeded(worker);
  const forward = async () => {
    const polled = await consumer.poll({ maxRecords: 1 + random.below(6), waitMs: HOUR_MS });
    const records = polled.map(({ partition, value }) => ({ value: { partition, input: value, worker } }));
    if (random.below(2)) return producer.publishAll([{ topic: output, records }], { consumed: [consumer] });
    return producer.transaction(async (tx) => {
      await tx.sendOffsets(consumer);
      await tx.publish(output, records);
    });
  };
  const recoverable = ["PARTITION_REVOKED", "TRANSACTION_TIMED_OUT"];
  void (async () => {
    for (;;) {
      await forward().catch((error) => {
        if (!(error instanceof LogError && recoverable.includes(error.code))) throw error;
      });
    }
  })();
}

export async function waitForOutput(count: number) {
  const reader = output.read();
  let seen = 0;
  await growsTo(count, "the output", async () => {
    await sleep(20);
    seen += (await reader.toArray()).length;
    return seen;
  });
}

let churn: Promise<number> | undefined;
let churning = false;

/** Keeps a read or a write in flight at all times, publishing 0, 1, 2 and so on. */
export function startChurning() {
  churning = true;
  churn = (async () => {
    let count = 0;
    for (; churning; count++) {
      const { offset } = await events.publish(padded(count, count % 10 ? 100 : 50_000));
      await values(events, { from: Math.max(0, offset - 10) });
    }
    return count;
  })();
}

/** Gives the number of publishes that were acknowledged. */
export function stopChurning() {
  churning = false;
  return churn;
}
