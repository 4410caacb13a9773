// What only IndexedDB can do to a log. Each function is one test, and has a tab to itself.

import { deleteLog, indexedDb, openLog } from "fencelog";
import { equal, ok, refused, sleep, waiting } from "../../conformance/assert.ts";
import { follow, KiB, numbered, padded, range, take, values } from "../../conformance/records.ts";
import { seeded } from "../../support/random.ts";
import { databaseNames, inEveryStore, settled } from "./database.ts";

/** Calls `listener` with every transaction that this tab starts from now on. */
function onTransaction(listener: (transaction: IDBTransaction) => void) {
  const { transaction } = IDBDatabase.prototype;
  IDBDatabase.prototype.transaction = function (...args) {
    const started = transaction.apply(this, args);
    listener(started);
    return started;
  };
}

/** The timers that this tab sets from now on, until they fire or are cleared. */
function liveTimers() {
  const live = new Set<number | undefined>();
  const { setTimeout, setInterval, clearTimeout } = window;
  const clear = (id?: number) => {
    live.delete(id);
    clearTimeout(id);
  };
  const track = (id: number) => {
    live.add(id);
    return id;
  };
  Object.assign(window, {
    setTimeout(callback: () => void, ms: number) {
      const id = setTimeout(() => live.delete(id) && callback(), ms);
      return track(id);
    },
    setInterval: (callback: () => void, ms: number) => track(setInterval(callback, ms)),
    clearTimeout: clear,
    clearInterval: clear,
  });
  return live;
}

async function started(name: string) {
  const log = await openLog(name);
  const topic = await log.topic("events");
  await topic.publish(numbered(0, 3));
  return { log, topic };
}

export const cases: Record<string, (name: string) => Promise<void>> = {
  async "a missing IndexedDB gives STORAGE_UNAVAILABLE, not a log in memory"(name) {
    ok(Reflect.deleteProperty(globalThis, "indexedDB") && !("indexedDB" in globalThis), "IndexedDB is still there");
    await Promise.all([openLog(name), deleteLog(name)].map((call) => refused(call, "STORAGE_UNAVAILABLE")));
  },

  async "a frame that may not use IndexedDB gets STORAGE_UNAVAILABLE"() {
    const frame = document.createElement("iframe");
    frame.sandbox.add("allow-scripts");
    frame.srcdoc = `<script type="module">
      import { openLog } from "${import.meta.resolve("fencelog")}";
      parent.postMessage(await openLog("sandboxed").then(() => "opened", (error) => error.code), "*");
    </script>`;
    const message = new Promise<MessageEvent>((resolve) => addEventListener("message", resolve));
    document.body.append(frame);
    equal((await message).data, "STORAGE_UNAVAILABLE");
  },

  async "an app's own database of the same name is refused and left alone"(name) {
    for (const version of [1, 7]) {
      const request = indexedDB.open(name, version);
      request.onupgradeneeded = () => request.result.createObjectStore(`todos ${version}`).put("milk", 1);
      (await settled(request)).close();
      const before = await inEveryStore(name, "readonly", (store) => store.getAll());
      await refused(openLog(name), "INVALID_ARGUMENT");
      await refused(deleteLog(name), "INVALID_ARGUMENT");
      equal((await indexedDB.databases()).find((each) => each.name === name)?.version, version);
      equal(await inEveryStore(name, "readonly", (store) => store.getAll()), before);
    }
  },

  async "a deleted database ends its handles with LOG_RESET, and they do not create it again"(name) {
    const { topic } = await started(name);
    const next = follow(topic, { from: "end" }).next();
    await waiting(next);
    await Promise.all([refused(next, "LOG_RESET"), settled(indexedDB.deleteDatabase(name))]);
    await refused(topic.publish({ value: "late" }), "LOG_RESET");
    equal((await databaseNames()).includes(name), false);
  },

  async "a cleared database ends its handles with LOG_RESET, and stays empty"(name) {
    const [writer, reader] = [await started(name), await started(name)];
    await inEveryStore(name, "readwrite", (store) => store.clear());
    await refused(writer.topic.publish({ value: "late" }), "LOG_RESET");
    await refused(values(reader.topic), "LOG_RESET");
    await Promise.all([writer.log.close(), reader.log.close()]);
    equal(Math.max(...(await inEveryStore(name, "readonly", (store) => store.count()))), 0);
  },

  async "deleteLog removes the database, and creates none"(name) {
    await started(name);
    for (const _ of range(0, 2)) {
      await deleteLog(name);
      equal((await databaseNames()).includes(name), false);
    }
  },

  async "a value that is not bytes is damage, not a crash"(name) {
    const { log, topic } = await started(name);
    await topic.publish(padded(3, 100 * KiB));
    await log.close();
    const [keys] = await inEveryStore(name, "readonly", (store) => store.getAllKeys(IDBKeyRange.bound("s", "t")));
    await inEveryStore(name, "readwrite", (store) => store.put({ not: "bytes" }, keys.at(-1)));
    await refused(values(await (await openLog(name)).topic("events")), "CORRUPT");
  },

  async "a log carries on when its connection is dropped, between writes or in the middle of one"(name) {
    const { topic } = await started(name);
    const random = seeded(12);
    let [calm, drops] = [0, 0];
    onTransaction((transaction) => {
      if (calm-- > 0) return;
      calm = 2 + random.below(4);
      drops++;
      transaction.db.close();
      if (random.below(2)) queueMicrotask(() => transaction.abort());
    });
    const { next } = follow(topic, { from: 3 });
    for (const value of range(3, 30)) {
      equal((await topic.publish({ value }, { expectedOffset: value })).offset, value);
      equal(await next(), value);
    }
    ok(drops > 5, `only ${drops} connections were dropped`);
    equal(await values(topic), range(0, 30));
  },

  async "a connection that cannot be had again fails loudly, and works once it can"(name) {
    const { topic } = await started(name);
    const { transaction } = IDBDatabase.prototype;
    IDBDatabase.prototype.transaction = () => {
      throw new DOMException("Connection to Indexed Database server lost.", "UnknownError");
    };
    await refused(topic.publish({ value: "lost" }), "STORAGE_UNAVAILABLE");
    IDBDatabase.prototype.transaction = transaction;
    await topic.publish({ value: 3 }, { expectedOffset: 3 });
  },

  async "writes are strict unless relaxed durability is asked for"(name) {
    const seen = new Set<string>();
    onTransaction(({ mode, durability }) => mode === "readwrite" && seen.add(durability));
    await started(name);
    equal([...seen], ["strict"]);
    seen.clear();
    await (await (await openLog(indexedDb(name, { durability: "relaxed" }))).topic("events")).publish({ value: 3 });
    equal([...seen], ["relaxed"]);
  },

  async "opening and reading an existing log starts no transaction that could write"(name) {
    await (await started(name)).log.close();
    const modes = new Set<string>();
    onTransaction(({ mode }) => modes.add(mode));
    const log = await openLog(name);
    equal(await values(await log.topic("events")), [0, 1, 2]);
    await log.close();
    equal([...modes], ["readonly"]);
  },

  async "an idle log has no timer, does no I/O and holds no lock"(name) {
    const timers = liveTimers();
    const { log, topic } = await started(name);
    await (await log.producer({ id: "writer" })).transaction((tx) => tx.publish(topic, { value: 3 }));
    const consumer = await log.consumer({ group: "readers", topics: [topic] });
    await take(consumer, 4);
    await consumer.poll({ waitMs: 20 });
    await consumer.close();
    await Promise.allSettled([values(topic, { follow: true, signal: AbortSignal.timeout(20) })]);
    await log.maintain();

    let transactions = 0;
    onTransaction(() => transactions++);
    await sleep(300);
    equal({ timers: timers.size, transactions }, { timers: 0, transactions: 0 });
    equal(await navigator.locks.query(), { held: [], pending: [] });
  },

  async "a log works without Web Locks, BroadcastChannel or randomUUID, as on plain http"(name) {
    Reflect.deleteProperty(Navigator.prototype, "locks");
    Reflect.deleteProperty(Crypto.prototype, "randomUUID");
    Reflect.deleteProperty(globalThis, "BroadcastChannel");
    const [writer, reader] = [await started(name), await started(name)];
    const consumer = await reader.log.consumer({ group: "readers", topics: [reader.topic] });
    await take(consumer, 6);
    const poll = consumer.poll({ waitMs: 20_000 });
    await (await writer.log.producer()).transaction((tx) => tx.publish(writer.topic, { value: "news" }));
    equal((await poll)[0]?.value, "news");
  },

  async "a log works where IndexedDB refuses Blobs, as in a private window"(name) {
    const { put } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.put = function (value, key) {
      if (value instanceof Blob) throw new DOMException("BlobURLs are not yet supported.", "DataCloneError");
      return put.call(this, value, key);
    };
    const { topic } = await started(name);
    for (const value of range(3, 10)) await topic.publish(padded(value, 700 * KiB));
    equal(await values(topic), range(0, 10));
  },
};

export const run = (name: string) => cases[name](name);
