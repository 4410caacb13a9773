// R15: damage is named, and never repaired by forgetting.

import type { Topic } from "fencelog";
import { seeded } from "../../support/random.ts";
import { equal, ok, outcome, refused } from "../assert.ts";
import { KiB, numbered, padded, range, values } from "../records.ts";
import type { Cases, Scene } from "../scene.ts";
import { ABORTED, CHECKPOINT, FRAME, SEGMENT } from "../stored.ts";

/** A closed log that holds the values 0 to 9, the first six in segments and the rest in the journal. */
async function written(scene: Scene) {
  const { topic } = await scene.tab();
  for (const value of range(0, 6)) await topic.publish(padded(value, 700 * KiB));
  for (const record of numbered(6, 10)) await topic.publish(record);
  await scene.closeAll();
  return scene.stored;
}

/** The values up to the point where reading fails, and the error that it fails with. */
async function readUntilCorrupt(topic: Topic<unknown>) {
  const seen: unknown[] = [];
  const read = async () => {
    for await (const { value } of topic.read()) seen.push(value);
  };
  return { seen, error: await refused(read(), "CORRUPT") };
}

async function holdsSegmentLoss(scene: Scene) {
  const { log, topic } = await scene.tab();
  const { seen, error } = await readUntilCorrupt(topic);
  const { offset: from = 0, nextOffset: to = 0 } = error;
  ok(from > 0 && to > from && to < 6, `the error names the offsets from ${from} to ${to}`);
  equal([error.topic, error.partition, seen], ["events", 0, range(0, from)]);
  await topic.publish({ value: 10 });
  equal(await values(topic, { from: to }), range(to, 11));
  equal(
    (await log.verify()).map(({ reason, ...where }) => where),
    [{ topic: "events", partition: 0, from, to }],
  );
}

async function holdsReadOnly(scene: Scene) {
  const before = await scene.stored.entries();
  const { log, topic } = await scene.tab();
  await refused(topic.publish({ value: "more" }), "CORRUPT");
  await refused(topic.trim(1), "CORRUPT");
  await refused(log.deleteTopic("events"), "CORRUPT");
  await outcome(log.maintain());
  ok((await log.verify()).length > 0, "verify found nothing");
  await log.close();
  equal(await scene.stored.entries(), before, "the store");
}

/** A stored value as a later version of the format would seal it: a CRC-32C of the rest, then the version. */
function fromTheFuture(value: Uint8Array) {
  const newer = value.slice();
  newer[4] = 0xff;
  let crc = ~0;
  for (const byte of newer.subarray(4)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  new DataView(newer.buffer).setInt32(0, ~crc, true);
  return newer;
}

export const damage: Cases = {
  async "verify finds nothing in a sound log, and reports its progress"(scene) {
    const { log, topic } = await scene.tab();
    for (const value of range(0, 6)) await topic.publish(padded(value, 700 * KiB));
    const reports: [number, number][] = [];
    equal(await log.verify({ onProgress: (done, total) => reports.push([done, total]) }), []);
    const done = reports.map(([done]) => done);
    equal(
      done,
      done.toSorted((a, b) => a - b),
    );
    const [last, total] = reports.at(-1) ?? [];
    ok(last && last === total, `progress ended at ${last} of ${total}`);
  },

  async "a bad segment is named, and the rest stays readable and writable"(scene) {
    const stored = await written(scene);
    await stored.damage(await stored.key(SEGMENT, 2));
    await holdsSegmentLoss(scene);
  },

  async "a missing segment is named, and not taken for a gap"(scene) {
    const stored = await written(scene);
    await stored.remove(await stored.key(SEGMENT, 2));
    await holdsSegmentLoss(scene);
  },

  async "a sound segment under another's key is not believed"(scene) {
    const stored = await written(scene);
    await stored.put(await stored.key(SEGMENT, 2), await stored.get(await stored.key(SEGMENT, 1)));
    await holdsSegmentLoss(scene);
  },

  async "a partition that lost every segment is not taken for empty"(scene) {
    const stored = await written(scene);
    for (const key of await stored.keys(SEGMENT)) await stored.remove(key);
    const { seen, error } = await readUntilCorrupt((await scene.tab()).topic);
    equal([seen, error.offset], [[], 0]);
  },

  async "compaction leaves a bad segment as it is, and a trim can drop it"(scene) {
    const stored = await written(scene);
    const key = await stored.key(SEGMENT, 2);
    await stored.damage(key);
    const damaged = await stored.get(key);
    const { log, topic } = await scene.tab({ compact: true });
    await outcome(log.maintain());
    equal(await stored.get(key), damaged);
    await topic.trim((await readUntilCorrupt(topic)).error.nextOffset ?? 0);
    equal(await log.verify(), []);
  },

  async "a bad frame makes the log read-only, and a reader is told where the known records end"(scene) {
    const stored = await written(scene);
    await stored.damage(await stored.key(FRAME, -3));
    const { seen } = await readUntilCorrupt((await scene.tab()).topic);
    equal(seen, range(0, seen.length));
    ok(seen.length >= 6 && seen.length < 10, `${seen.length} records were read`);
    await holdsReadOnly(scene);
  },

  async "a bad newest frame is not taken for a write that never happened"(scene) {
    const stored = await written(scene);
    await stored.damage(await stored.key(FRAME, -1));
    await holdsReadOnly(scene);
  },

  async "a missing frame makes the log read-only"(scene) {
    const stored = await written(scene);
    await stored.remove(await stored.key(FRAME, -3));
    await holdsReadOnly(scene);
  },

  async "a live handle that meets a bad frame writes nothing after it"(scene) {
    const { topic, faults } = await scene.faultyTab();
    faults.deaf = true;
    await (await scene.tab()).topic.publish({ value: 0 });
    await scene.stored.damage(await scene.stored.key(FRAME, -1));
    await refused(topic.publish({ value: 1 }), "CORRUPT");
  },

  async "one bad copy of the checkpoint leaves the log readable and read-only"(scene) {
    const stored = await written(scene);
    for (const key of await stored.keys(CHECKPOINT)) {
      const sound = await stored.get(key);
      await stored.damage(key);
      equal(await values((await scene.tab()).topic), range(0, 10));
      await holdsReadOnly(scene);
      await stored.put(key, sound);
    }
  },

  async "a log with no sound checkpoint is refused, and not started afresh"(scene) {
    const stored = await written(scene);
    const copies = await stored.keys(CHECKPOINT);
    for (const harm of ["damage", "remove"] as const) {
      for (const key of copies) await stored[harm](key);
      const before = await stored.entries();
      await refused(scene.open(), "CORRUPT");
      equal(await stored.entries(), before, "the store");
    }
  },

  async "a newer format is refused and left untouched"(scene) {
    const stored = await written(scene);
    for (const key of await stored.keys(CHECKPOINT)) await stored.put(key, fromTheFuture(await stored.get(key)));
    const before = await stored.entries();
    await refused(scene.open(), "UNSUPPORTED_VERSION");
    equal(await stored.entries(), before, "the store");
  },

  async "a live handle stops at a frame in a newer format"(scene) {
    const { topic, faults } = await scene.faultyTab();
    const { stored } = scene;
    faults.deaf = true;
    await (await scene.tab()).topic.publish({ value: 0 });
    const key = await stored.key(FRAME, -1);
    await stored.put(key, fromTheFuture(await stored.get(key)));
    await refused(topic.publish({ value: 1 }), "UNSUPPORTED_VERSION");
    equal(await stored.key(FRAME, -1), key);
  },

  async "no harm to any one stored value gives a wrong answer"(scene) {
    const { log, topic } = await scene.tab();
    const producer = await log.producer({ id: "writer" });
    for (const value of range(0, 2)) {
      // Enough aborted transactions to fill a page.
      for (const _ of range(0, value === 0 ? 32 : 0)) {
        const small = await producer.begin();
        await Promise.all([small.publish(topic, { value: "aborted" }), small.abort()]);
      }
      const aborted = await producer.begin();
      await aborted.publish(topic, padded("aborted", 40 * KiB));
      await aborted.abort();
      await producer.transaction((tx) => tx.publish(topic, { value }));
      if (value === 0) for (const _ of range(0, 20)) await (await log.topic("ballast")).publish(padded(0, 30 * KiB));
    }
    await log.deleteTopic("ballast");
    await scene.closeAll();

    const { stored } = scene;
    const sound = await stored.entries();
    for (const kind of [CHECKPOINT, FRAME, SEGMENT, ABORTED]) {
      ok((await stored.keys(kind)).length > 0, `nothing is stored under "${kind}"`);
    }
    const random = seeded(7);
    for (const [key, value] of sound) {
      const flipped = (at: number) => value.with(at, value[at] ^ (1 << random.below(8)));
      const harmed = [
        flipped(random.below(8)),
        flipped(random.below(value.length)),
        value.subarray(0, random.below(value.length)),
        new Uint8Array(),
      ];
      // A journal whose newest frame is gone is a sound journal of a moment earlier.
      const removable = key !== [...sound.keys()].findLast((each) => each.startsWith(FRAME));
      for (const [index, bytes] of [...harmed, ...(removable ? [undefined] : [])].entries()) {
        await (bytes ? stored.put(key, bytes) : stored.remove(key));
        const read = async () => equal(await values((await scene.tab()).topic), [0, 1], `harm ${index} to ${key}`);
        const result = await outcome(read());
        ok(result === "ok" || result === "CORRUPT", `harm ${index} to ${key} gave ${result}`);
        await scene.closeAll();
      }
      await stored.put(key, value);
    }
  },
};
