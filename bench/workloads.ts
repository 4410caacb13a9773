// What fencelog does on any storage. Each workload checks what it stored, and gives milliseconds for each record.

import type { Log, Topic } from "fencelog";
import { Audit, BATCH, recordsAt, timed, timedEach, type Value, valueAt } from "./values.ts";

export const events = (log: Log) => log.topic<Value>("events");

export async function replay(topic: Topic<Value>, count: number): Promise<number> {
  const audit = new Audit();
  const ms = await timed(count, async () => {
    for await (const records of topic.read({ partition: 0 }).batches())
      for (const { value } of records) audit.see(value);
  });
  audit.expect(count);
  return ms;
}

export async function fill(topic: Topic<Value>, count: number): Promise<number> {
  return (await timedEach(count / BATCH, (index) => topic.publish(recordsAt(index)))) / BATCH;
}

export async function batches(log: Log, count: number): Promise<number> {
  const topic = await events(log);
  const ms = await fill(topic, count);
  await replay(topic, count);
  return ms;
}

export async function singles(log: Log, count: number, conditional = false): Promise<number> {
  const topic = await events(log);
  const ms = await timedEach(count, (index) =>
    topic.publish({ value: valueAt(index) }, conditional ? { expectedOffset: index } : undefined),
  );
  await replay(topic, count);
  return ms;
}
