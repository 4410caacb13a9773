// A log in an origin that runs out of room.

import { type Log, openLog, type Topic } from "fencelog";
import { eventually, outcome, outcomes } from "../../conformance/assert.ts";
import { KiB, padded, range, take, values } from "../../conformance/records.ts";

let log: Log;
let topic: Topic<unknown>;
let count = 0;

async function append(size: number) {
  const result = await outcome(topic.publish(padded(count, size)));
  if (result === "ok") count++;
  return result;
}

export async function open() {
  log = await openLog("full");
  topic = await log.topic("events", { retention: { consumedBy: ["readers"] } });
  count = (await topic.offsets()).end;
}

/** Publishes ever smaller records until none fits. Gives the number stored and the code that stopped each size. */
export async function fill() {
  const codes: string[] = [];
  for (const size of [500 * KiB, 20 * KiB, KiB]) {
    let result = await append(size);
    while (result === "ok") result = await append(size);
    codes.push(result);
  }
  return { count, codes };
}

export const publishSeveral = () => outcomes(range(0, 5).map((value) => topic.publish(padded(value, 100 * KiB))));
export const read = () => values(topic);
export const verify = () => log.verify();
export const trim = (offset: number) => topic.trim(offset);

export async function consume(records: number) {
  await using consumer = await log.consumer({ group: "readers", topics: [topic], from: "start" });
  await take(consumer, records);
  await consumer.commit();
}

/** Waits until several large records have found room, and gives the number stored in all. */
export async function recover() {
  for (const _ of range(0, 4)) await eventually("a publish fits", async () => (await append(500 * KiB)) === "ok");
  return count;
}
