// R6: fencing. R7: leases.

import { equal, eventually, ok, refused } from "../assert.ts";
import { DAY_MS, numbered, range, values } from "../records.ts";
import type { Cases } from "../scene.ts";

export const identity: Cases = {
  async "opening a known id keeps its pid and raises its epoch"(scene) {
    const logs = [await scene.open(), await scene.open()];
    const first = await logs[0].producer({ id: "writer" });
    equal([first.id, first.epoch], ["writer", 0]);
    for (const epoch of [1, 2, 3]) {
      const next = await logs[epoch % 2].producer({ id: "writer" });
      equal([next.pid, next.epoch], [first.pid, epoch]);
    }
  },

  async "anonymous producers have pids of their own and fence nobody"(scene) {
    const { log, topic } = await scene.tab();
    const producers = await Promise.all(range(0, 3).map(() => log.producer()));
    equal(new Set(producers.map(({ pid }) => pid)).size, 3);
    for (const [value, producer] of producers.entries()) await producer.publish(topic, { value });
    equal([producers[0].id, await values(topic)], [undefined, [0, 1, 2]]);
  },

  async "everything from an older epoch is refused, for good"(scene) {
    const { log, topic } = await scene.tab();
    const old = await log.producer({ id: "writer" });
    const successor = await (await scene.open()).producer({ id: "writer" });
    await refused(old.publish(topic, { value: 0 }), "PRODUCER_FENCED", { expected: 0, actual: 1 });
    await successor.close();
    await refused(old.publish(topic, { value: 0 }), "PRODUCER_FENCED");
    await refused(old.publishAll([{ topic, records: numbered(0, 1) }]), "PRODUCER_FENCED");
    await refused(old.publishFrom(topic, numbered(0, 1), { sequence: 0 }), "PRODUCER_FENCED");
    await refused(old.nextSequence(topic), "PRODUCER_FENCED");
    await refused(old.renew(), "PRODUCER_FENCED");
    await refused(old.begin(), "PRODUCER_FENCED");
    equal(await values(topic), []);
    equal((await log.producer({ id: "writer" })).epoch, 2);
  },

  async "a producer is fenced even if it hears nothing of it"(scene) {
    const { log, topic, faults } = await scene.faultyTab();
    const old = await log.producer({ id: "writer" });
    const other = await scene.open();
    faults.deaf = true;
    faults.delayWrite(() => other.producer({ id: "writer" }));
    await refused(old.publish(topic, { value: 0 }), "PRODUCER_FENCED");
    equal(old.signal.reason?.code, "PRODUCER_FENCED");
    equal(await values(topic), []);
  },

  async "a handle can fence its own producer"(scene) {
    const { log, topic } = await scene.tab();
    const old = await log.producer({ id: "writer" });
    const successor = await log.producer({ id: "writer" });
    await refused(old.publish(topic, { value: "old" }), "PRODUCER_FENCED");
    await successor.publish(topic, { value: "new" });
    equal([await values(topic), successor.signal.aborted], [["new"], false]);
  },

  async "fencing aborts the open transaction in the same commit"(scene) {
    const { log, topic } = await scene.tab();
    const tx = await (await log.producer({ id: "writer" })).begin();
    await tx.publish(topic, { value: "zombie" });
    const other = await scene.tab();
    const successor = await other.log.producer({ id: "writer" });
    equal(await other.topic.offsets(), { start: 0, stable: 2, end: 2 });
    await refused(tx.publish(topic, { value: "zombie" }), "PRODUCER_FENCED");
    await refused(tx.commit(), "PRODUCER_FENCED");
    await successor.transaction((next) => next.publish(other.topic, { value: "successor" }));
    equal(await values(topic), ["successor"]);
  },

  async "closing a fenced producer leaves its successor alone"(scene) {
    const { log, topic } = await scene.tab();
    const old = await (await scene.open()).producer({ id: "writer" });
    await old.begin();
    const tx = await (await log.producer({ id: "writer" })).begin();
    await tx.publish(topic, { value: "kept" });
    await old.close();
    await tx.commit();
    equal(await values(topic), ["kept"]);
  },

  async "a fenced producer's signal aborts with no call"(scene) {
    const { log } = await scene.faultyTab();
    const { signal } = await log.producer({ id: "writer" });
    equal(signal.aborted, false);
    await (await scene.open()).producer({ id: "writer" });
    await eventually("the signal aborts", () => signal.aborted);
    await refused(Promise.reject(signal.reason), "PRODUCER_FENCED");
  },

  async "a lease is forever with an id and a day without"(scene) {
    const { log, topic } = await scene.tab();
    const named = await log.producer({ id: "writer" });
    equal(await named.renew(), { expiresAt: null });
    equal(await (await log.producer()).renew(), { expiresAt: scene.now + DAY_MS });
    scene.now += 10_000 * DAY_MS;
    await log.maintain();
    equal((await named.publish(topic, { value: 0 })).offset, 0);
  },

  async "every use renews a lease"(scene) {
    const { log, topic } = await scene.tab();
    const producer = await log.producer({ id: "writer", leaseMs: 1000 });
    const uses = [
      () => producer.publish(topic, { value: 0 }),
      () => producer.publishAll([{ topic, records: numbered(1, 2) }]),
      () => producer.publishFrom(topic, numbered(2, 3), { sequence: 0 }),
      () => producer.transaction((tx) => tx.publish(topic, { value: 3 })),
      () => producer.renew(),
    ];
    for (const use of uses) {
      scene.now += 900;
      await (await scene.open()).maintain();
      await use();
    }
    scene.now += 900;
    equal(await producer.renew(), { expiresAt: scene.now + 1000 });
  },

  async "past its lease an identity is forgotten, marks and pid included"(scene) {
    const { log, topic } = await scene.tab();
    const old = await log.producer({ id: "writer", leaseMs: 1000 });
    await old.publishFrom(topic, numbered(0, 3), { sequence: 0 });
    scene.now += 1001;
    await refused(old.publish(topic, { value: "late" }), "LEASE_EXPIRED");
    equal(old.signal.reason?.code, "LEASE_EXPIRED");

    const fresh = await log.producer({ id: "writer" });
    ok(fresh.pid !== old.pid, "the pid was issued again");
    equal([fresh.epoch, await fresh.nextSequence(topic)], [0, 0]);
    await refused(old.renew(), "LEASE_EXPIRED");
  },

  async "an expired holder is not mistaken for a new one of the same id and epoch"(scene) {
    const { log, topic } = await scene.tab();
    const old = await log.producer({ id: "writer", leaseMs: 1000 });
    scene.now += 1001;
    equal((await (await scene.open()).producer({ id: "writer" })).epoch, 0);
    await refused(old.publish(topic, { value: "late" }), "LEASE_EXPIRED");
  },

  async "a lease that ends takes the open transaction with it"(scene) {
    const { log, topic } = await scene.tab();
    const tx = await (await log.producer({ id: "writer", leaseMs: 1000 })).begin();
    await tx.publish(topic, { value: "half" });
    scene.now += 1001;
    await (await scene.open()).maintain();
    equal(await topic.offsets(), { start: 0, stable: 2, end: 2 });
    await refused(tx.commit(), "LEASE_EXPIRED");
    equal(await values(topic), []);
  },

  async "an anonymous producer just takes a new lease"(scene) {
    const { log, topic } = await scene.tab();
    const producer = await log.producer({ leaseMs: 1000 });
    await topic.publish({ value: 0 });
    scene.now += 2 * DAY_MS;
    await (await scene.open()).maintain();
    await Promise.all([1, 2].map((value) => producer.publish(topic, { value }, { expectedOffset: value })));
    await topic.publish({ value: 3 });
    scene.now += 2 * DAY_MS;
    await producer.transaction((tx) => tx.publish(topic, { value: 4 }));
    equal([await values(topic), producer.signal.aborted], [range(0, 5), false]);
  },

  async "closing an anonymous producer frees its state, and its pid is not issued again"(scene) {
    const log = await scene.open();
    const producer = await log.producer();
    const listed = async () => (await log.describe()).producers.some(({ pid }) => pid === producer.pid);
    equal(await listed(), true);
    await producer.close();
    equal(await listed(), false);
    ok((await (await scene.open()).producer()).pid !== producer.pid, "the pid was issued again");
  },

  async "deleting a producer expires its holder, aborts its transaction and forgets its marks"(scene) {
    const { log, topic } = await scene.tab();
    const producer = await log.producer({ id: "writer" });
    await producer.publishFrom(topic, numbered(0, 1), { sequence: 0 });
    const tx = await producer.begin();
    await tx.publish(topic, { value: "half" });
    await (await scene.open()).deleteProducer("writer");
    await refused(tx.commit(), "LEASE_EXPIRED");
    await refused(producer.renew(), "LEASE_EXPIRED");
    equal([await values(topic), await topic.offsets()], [[0], { start: 0, stable: 3, end: 3 }]);
    equal(await (await log.producer({ id: "writer" })).nextSequence(topic), 0);
  },
};
