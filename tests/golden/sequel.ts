// What today's package must be able to do with a golden log: read all of it, and carry on from it. Runs anywhere.

import { bytes, type Isolation, type Log, type LogStorage, openLog } from "fencelog";
import { serveStreams } from "fencelog/durable-streams";
import { mirror } from "fencelog/streams";
import type { Write } from "../../pkg/src/storage/store.ts";
import { equal, ok, refused } from "../conformance/assert.ts";
import { Faults } from "../conformance/faults.ts";
import { committed, DAY_MS, numbered, placed, range, take, values } from "../conformance/records.ts";
import { ABORTED, CHECKPOINT, FRAME, SEGMENT, Stored } from "../conformance/stored.ts";
import { ERAS, postOnce, THEN } from "./story.ts";

/** Where a stored value has its format's version. */
const VERSION_AT = 4;
/** The kinds of value that format 2 adds. docs/format.md has the letters. */
const ENTRIES = { h: 1, i: 2, m: 1, n: 1, o: 1, p: 1, t: 1 };

/** All that the API shows of the log, one fact a line. It leaves out the log's id, which is random. */
export async function readWhole(storage: LogStorage): Promise<string[]> {
  const stored = new Stored(storage);
  const before = await stored.entries();
  const format = before.get(await stored.key(FRAME, -1))?.[VERSION_AT];
  // A log that has only just been migrated still has the checkpoint, and the contents, of format 1.
  const hasEntries = before.get(await stored.key(CHECKPOINT, -1))?.[VERSION_AT] === 2;
  const least = { [CHECKPOINT]: 2, [FRAME]: 20, [SEGMENT]: 5, [ABORTED]: 1, ...(hasEntries && ENTRIES) };
  for (const [kind, count] of Object.entries(least)) {
    ok((await stored.keys(kind)).length >= count, `The log has fewer than ${count} keys that start with ${kind}`);
  }

  const log = await openAndCheckWrites(storage, format);
  const { topics, producers, groups } = await log.describe();
  const lines: string[] = [];
  for (const { name, partitions } of topics) {
    for (const [partition, { start, stable, end }] of partitions.entries()) {
      lines.push(`topic ${name}/${partition}: start ${start}, stable ${stable}, end ${end}`);
      lines.push(...(await recordsOf(log, name, partition)));
    }
  }
  for (const { id = "with no id", pid, epoch, inTransaction } of producers) {
    lines.push(`producer ${id}: pid ${pid}, epoch ${epoch}${inTransaction ? ", in a transaction" : ""}`);
  }
  for (const { name, offsets } of groups) {
    for (const { topic, partition, offset, lag } of offsets) {
      lines.push(`group ${name}: ${topic}/${partition} at ${offset}, lag ${lag}`);
    }
  }
  equal(await log.verify(), [], "damage");
  await log.close();
  return lines;
}

/** Opening writes one small frame if the log is of format 1, and otherwise nothing. */
async function openAndCheckWrites(storage: LogStorage, format: number | undefined): Promise<Log> {
  const faults = new Faults(storage);
  const events: string[] = [];
  const log = await openLog(faults.storage, { now: () => THEN, onEvent: ({ type }) => events.push(type) });
  const isSmallFrame = (write: Write) => "key" in write && write.key.startsWith(FRAME) && write.value.length < 64;
  const seen = [events, faults.commits[0]?.map(isSmallFrame)];
  equal(seen, format === 1 ? [["migrated"], [true]] : [[], undefined], "the events and the first commit");
  return log;
}

async function recordsOf(log: Log, name: string, partition: number): Promise<string[]> {
  const topic = await log.topic(name, { create: false, codec: bytes });
  const read = (isolation: Isolation) => topic.read({ partition, isolation }).toArray();
  const visible = new Set((await read("read_committed")).map(({ offset }) => offset));
  const describe = async ({ offset, timestamp, raw }: Awaited<ReturnType<typeof read>>[number]) => {
    const headers = await Promise.all(raw.headers.map(async ([name, value]) => ` ${name}=${await show(value)}`));
    const state = visible.has(offset) ? "" : " (hidden)";
    return `  ${offset}${state} at ${timestamp}: ${await show(raw.key)} -> ${await show(raw.value)}${headers.join("")}`;
  };
  return Promise.all((await read("read_uncommitted")).map(describe));
}

async function show(data: Uint8Array | null): Promise<string> {
  if (data === null) return "null";
  const hex = (part: Uint8Array) => Array.from(part, (byte) => byte.toString(16).padStart(2, "0")).join("");
  if (data.length > 64) return `sha256 ${hex(new Uint8Array(await crypto.subtle.digest("SHA-256", data.slice())))}`;
  return data.every((byte) => byte >= 32 && byte < 127) ? `'${String.fromCharCode(...data)}'` : `0x${hex(data)}`;
}

/** Makes writes whose results depend on state that no read shows: sequences, cursors, deadlines and settings. */
export async function carryOn(storage: LogStorage): Promise<void> {
  let now = THEN;
  const log = await openLog(storage, { now: () => now });
  for (const era of ERAS) {
    const series = await log.topic(`${era}-series`);
    const numberer = await log.producer({ id: `${era}-numberer` });
    equal(numberer.epoch, 2, "the next epoch");
    const sent = await numberer.publishFrom(series, numbered(1, 5), { sequence: 1 });
    equal(sent, { skipped: 2, appended: 2, nextSequence: 5 }, "what the stored sequence lets through");

    // With the group gone, only the cursor in the target knows what has been copied.
    await log.deleteGroup(`${era}-mirror`);
    const mirrored = await log.topic(`${era}-mirrored`);
    const job = await mirror(log, { group: `${era}-mirror`, input: series, to: mirrored });
    await job.caughtUp();
    await job.close();
    equal(await values(mirrored), range(0, 5), "the mirror");
  }

  const isFormat2 = (await log.describe()).topics.some(({ name }) => name === "folded-accounts");
  if (isFormat2) for (const era of ERAS) await carryOnFromFormat2(log, era);

  now += 61_000;
  for (const era of ERAS) {
    equal(await values(await log.topic(`${era}-ledger`)), ["committed", "held back"], "the ledger, after the timeout");
    equal(await committed(log, `${era}-audit`, `${era}-series`), 0, "the offset that the transaction held");
    const consumer = await log.consumer({ group: `${era}-billing`, topics: [await log.topic(`${era}-orders`)] });
    const offsets = (await take(consumer, 6)).map(({ offset }) => offset);
    equal(offsets.sort(), [2, 2, 3, 3, 4, 4], "what the stalled member's successor gets");
    await consumer.close();
  }

  now += 2 * DAY_MS;
  const settings = await log.topic("settings");
  await settings.publish({ key: "key 1", value: "new" }, { expectedOffset: 10 });
  await log.maintain();
  await log.close();

  const again = await openLog(storage, { now: () => now });
  for (const era of ERAS) {
    const { start } = await (await again.topic(`${era}-orders`)).offsets(0);
    equal(start, 2, "the start, once retention has dropped what is old and consumed");
  }
  ok(!(await again.describe()).topics.some(({ name }) => name.endsWith("-reply")), "A topic has outlived its expiry");
  const kept = await placed(await again.topic("settings"));
  equal(kept.flat(), [8, 8, 10, "new"], "the compacted topic");
  equal(await values(await again.topic("attempts")), [0, 10, 20, 30, 40], "the committed attempts");
  equal(await again.verify(), [], "damage");
  await again.close();
}

async function carryOnFromFormat2(log: Log, era: string): Promise<void> {
  const accounts = await log.topic(`${era}-accounts`);
  equal(await values(accounts, { key: "account 0" }), [0, 4], "a key's records");
  await refused(accounts.publish([], { expectedKeys: { "account 2": null } }), "OFFSET_MISMATCH", { actual: 2 });

  const { closed, metadata, expiry } = await (await log.topic(`${era}-reply`)).describe({ metadata: ["state"] });
  equal([closed, metadata, expiry], [true, { state: "done" }, { at: THEN + DAY_MS }], "the closed topic");

  equal(await postOnce(log, era), 0, "the receipt of a repeated Idempotency-Key");
  const streams = serveStreams(log, { authorize: () => true });
  const read = (name: string) => streams(new Request(`http://golden/v1/stream/${era}-${name}`));
  equal(
    [await (await read("fork")).text(), (await read("source")).status],
    ["inherited", 410],
    "a fork and its source",
  );
}
