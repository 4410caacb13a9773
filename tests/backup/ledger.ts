// A log whose every commit changes several kinds of stored value, so that a mix of two moments shows. Runs anywhere.

import { type Log, memory, openLog } from "fencelog";
import { backup } from "fencelog/backup";
import { mirror } from "fencelog/streams";
import { equal, ok } from "../conformance/assert.ts";
import { KiB, range } from "../conformance/records.ts";
import { seeded } from "../support/random.ts";

const KEYS = 10;
/** Large enough that each commit writes a segment, and that a backup takes several steps. It does not compress. */
const FILLER = Array.from(seeded(1).bytes(250 * KiB), (byte) => String.fromCharCode(48 + (byte % 43))).join("");

/** What a backup has to restore to. */
export interface Moment {
  /** The topic's id, which holds the log's. */
  id: string;
  /** How many commits had been acknowledged as the backup began, and how many begun once it had. */
  least: number;
  most: number;
}

async function topicsOf(log: Log, create: boolean) {
  const steps = await log.topic<number>("steps", { create });
  const state = await log.topic<[number, string]>("state", create ? { compact: true, index: true } : { create });
  return { steps, state };
}

/** Commit `n` appends `n`, makes it the value of one key, and puts it in the metadata. */
export async function ledger(log: Log) {
  const { steps, state } = await topicsOf(log, true);
  const counts = { begun: 0, acknowledged: 0 };
  async function commit(times = 1): Promise<void> {
    for (const _ of range(0, times)) {
      const n = counts.begun++;
      await log.publishAll([
        { topic: steps, records: [{ value: n }], update: { metadata: { last: String(n) } } },
        { topic: state, records: [{ key: `k${n % KEYS}`, value: [n, FILLER] }] },
      ]);
      counts.acknowledged++;
    }
  }
  await commit(KEYS);
  await copyOneRecordInto(log);
  await log.setOffset("reader", steps, 3);
  await (await log.producer({ id: "till" })).close();
  // Deleting a topic folds the journal, which moves the entries to keys of their own.
  await log.deleteTopic((await log.topic("deleted")).name);
  return { id: steps.id, counts, commit };
}

async function copyOneRecordInto(log: Log): Promise<void> {
  const device = await openLog(memory());
  const input = await device.topic("outbox");
  await input.publish({ value: "sent" });
  const job = await mirror(device, { group: "upload", input, to: await log.topic("inbox") });
  await job.caughtUp();
  await job.close();
  await device.close();
}

/** Backs a new ledger up. Between any two chunks every key is written again or compacted, and a writer runs throughout. */
export async function backUpWhileBusy(log: Log, writer: Log): Promise<[Blob, Moment]> {
  const { id, counts, commit } = await ledger(writer);
  const least = counts.acknowledged;
  const reader = backup(log).getReader();
  const racing = commit(2);
  const chunks: BlobPart[] = [];
  let most: number | undefined;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    most ??= counts.begun;
    chunks.push(read.value);
    await racing;
    await commit(chunks.length === 2 ? KEYS : 1);
    await writer.deleteTopic((await writer.topic("deleted")).name);
    await writer.maintain();
  }
  ok(chunks.length > 4, "The backup took too few steps to be overtaken");
  const bytesOf = async () => (await writer.describe()).topics.find(({ name }) => name === "state")?.bytes ?? 0;
  await writer.maintain();
  ok((await bytesOf()) < (KEYS + 1) * FILLER.length, "Compaction did not go on after the backup");
  return [new Blob(chunks), { id, least, most: most ?? 0 }];
}

export async function checkRestored(log: Log, { id, least, most }: Moment): Promise<void> {
  const { steps, state } = await topicsOf(log, false);
  const numbers = (await steps.read().toArray()).map(({ offset, value }) => [offset, value]);
  const count = numbers.length;
  ok(count >= least && count <= most, `${count} commits were restored, and not ${least} to ${most}`);
  equal(
    numbers,
    range(0, count).map((n) => [n, n]),
    "the steps",
  );
  equal([steps.id, (await state.offsets()).end], [id, count], "the id and the end");
  for (const n of range(count - KEYS, count)) equal((await state.get(`k${n % KEYS}`))?.value[0], n, "a key's value");
  equal((await steps.describe({ metadata: ["last"] })).metadata, { last: String(count - 1) }, "the metadata");
  const { cursors, groups, producers } = await log.describe();
  const known = [cursors.map(({ offset }) => offset), groups[0]?.offsets[0]?.lag, producers.map(({ id }) => id)];
  equal(known, [[1], count - 3, ["till"]], "the cursors, the lag and the producers");
  equal(await log.verify(), [], "damage");
  await state.publish({ key: "new", value: [0, ""] }, { expectedOffset: count, expectedKeys: { new: null } });
}
