// One tab's part in the trials that take several.

import { deleteLog, type Log, openLog, type Topic } from "fencelog";
import { timedEach, type Value, valueAt } from "../values.ts";
import { events } from "../workloads.ts";

let log: Log;
let topic: Topic<Value>;
const channel = new BroadcastChannel("benchmark");
const message = () =>
  new Promise<MessageEvent>((resolve) => channel.addEventListener("message", resolve, { once: true }));

export async function open(): Promise<void> {
  log = await openLog("tabs");
  topic = await events(log);
}

export const close = () => log.close();
export const remove = () => deleteLog("tabs");

/** Starts every tab that waits in `publishOnCue`. A timer would not do: a hidden tab gets it up to a second late. */
export function cue(ms: number): void {
  const starter = new BroadcastChannel(channel.name);
  starter.postMessage(Date.now() + ms);
  starter.close();
}

/** Publishes one record at a time, up to the time in the next message. Gives how many. */
export async function publishOnCue(key: string): Promise<number> {
  const { data: end } = await message();
  let count = 0;
  while (Date.now() < end) await topic.publish({ key, value: valueAt(count++) });
  return count;
}

/** Checks that each writer's records are there once and in order. */
export async function check(counts: Record<string, number>): Promise<void> {
  const seen = Object.fromEntries(Object.keys(counts).map((key) => [key, 0]));
  for await (const { key, value } of topic.read()) {
    if (value.note !== valueAt(seen[key as string]++).note) throw new Error(`A record of ${key} came back wrong`);
  }
  if (JSON.stringify(seen) !== JSON.stringify(counts)) throw new Error("Records are missing");
}

/** Answers each of `count` bare messages, and then each of as many records. */
export async function echo(count: number): Promise<void> {
  for (let index = 0; index < count; index++) await message().then(() => channel.postMessage(0));
  for await (const { offset, value } of topic.read({ follow: true })) {
    channel.postMessage(0);
    if (value.note !== valueAt(offset).note) throw new Error("A record came back wrong");
    if (offset === count - 1) return;
  }
}

/**
 * Milliseconds from a call of publish until the tab that echoes has the record. Tabs have no precise clock in common,
 * so this times the round trip, and takes off what one bare message needs.
 */
export async function ping(count: number): Promise<number> {
  const roundTripMs = await timedEach(count, () => Promise.all([message(), channel.postMessage(0)]));
  let ms = 0;
  for (let index = 0; index < count; index++) {
    // The reader is waiting again before the next record comes.
    await new Promise((resolve) => setTimeout(resolve, 5));
    ms += await timedEach(1, () => Promise.all([message(), topic.publish({ value: valueAt(index) })]));
  }
  return ms / count - roundTripMs / 2;
}
