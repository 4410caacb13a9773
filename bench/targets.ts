// What the figures are compared with, and how good they have to be.

import { nested } from "./trial.ts";

export interface Target {
  work: string;
  /** One figure, or one divided by another within the same round. Figures are times, so `[peer, ours]` is a speed-up. */
  figures: [string] | [string, string];
  /** Whether less is better. */
  isCost?: boolean;
  unit: string;
  must?: number;
  aim?: number;
  /** The target's label in the chart. A target without one is not drawn. */
  bar?: string | undefined;
}

const speed = (work: string, peer: string, ours: string, rest: Partial<Target> = {}): Target => ({
  work,
  figures: [peer, ours],
  unit: "×",
  ...rest,
});
const cost = (work: string, figures: Target["figures"], must: number, aim: number, unit = "×"): Target => ({
  work,
  figures,
  isCost: true,
  unit,
  must,
  aim,
});

/** `target`, and the same with nested values. */
const withNested = (target: Target): Target[] => [
  target,
  {
    ...target,
    work: `${target.work}, nested values`,
    figures: target.figures.map(nested) as Target["figures"],
    bar: target.bar && "The same, nested values",
  },
];

const BY_KEY: Target[] = [
  cost("Time of `get`: 1M keys against 10k", ["keysLarge.get", "keysSmall.get"], 2, 1.1),
  cost("Time to read a key's 10 records: 1M keys against 10k", ["keysLarge.history", "keysSmall.history"], 2, 1.1),
  cost("Time to read the last 50: 1M records against 10k", ["keysLarge.last", "keysSmall.last"], 2, 1.1),
  cost("Wasm heap, indexing and looking up 1M keys", ["keysLargeHeapMiB"], 16, 8, " MiB"),
  speed("Batches into an indexed topic: rate against a plain one", "keys.plainBatches", "keys.indexedBatches"),
  speed("A publish with `expectedKeys`: rate against `expectedOffset`", "keys.byOffset", "keys.byKey", { must: 0.6 }),
];

const againstReference = (work: string, figure: string) =>
  speed(work, `streams.reference.${figure}`, `streams.fencelog.${figure}`, { must: 1.5 });

export const IN_BROWSERS: Target[] = [
  ...withNested(
    speed("Batches of 1,000: rate against Dexie", "peers.dexieBatches", "fencelog.batches", {
      bar: "Batches, against Dexie",
      must: 10,
    }),
  ),
  ...withNested(
    speed("Batches of 1,000: rate against SQLite", "sqlite.batches", "fencelog.batches", {
      must: 1.5,
      aim: 4,
      bar: "Batches, against SQLite",
    }),
  ),
  ...withNested(
    speed("Batches of 1,000: rate against the limit", "peers.limit", "fencelog.batches", {
      must: 0.7,
      aim: 1,
      bar: "Batches, against arrays in bare puts",
    }),
  ),
  speed("1,000 publishes at once: rate against idb transactions", "peers.idbBurst", "fencelog.burst", {
    must: 50,
    aim: 200,
    bar: "1,000 writes at once, against idb",
  }),
  speed("The same, as the first work of a page", "cold.peers.idbBurst", "cold.fencelog.burst", { must: 50 }),
  ...withNested(
    speed("One awaited publish: rate against a bare put", "peers.barePut", "fencelog.single", {
      must: 0.8,
      aim: 0.95,
      bar: "One awaited write, against a bare put",
    }),
  ),
  speed("One awaited publish with a condition: rate against a bare put", "peers.barePut", "fencelog.conditional", {
    must: 0.65,
    aim: 0.95,
  }),
  speed("The same, as the first work of a page", "cold.peers.barePut", "cold.fencelog.conditional"),
  speed("`publishAll` over two topics: rate against one publish", "fencelog.single", "fencelog.twoTopics", {
    must: 0.8,
    aim: 1,
  }),
  ...withNested(
    speed("Replay of 100,000: rate against Dexie", "peers.dexieReplay", "fencelog.replay", {
      must: 3,
      aim: 10,
      bar: "Replay, against Dexie",
    }),
  ),
  ...withNested(
    speed("Replay of 100,000: rate against SQLite", "sqlite.replay", "fencelog.replay", {
      must: 2.5,
      aim: 5,
      bar: "Replay, against SQLite",
    }),
  ),
  ...withNested(speed("Four tabs writing: total rate against one tab", "tabs.one", "tabs.four", { must: 0.8, aim: 1 })),
  { work: "Four tabs writing: the smallest share", figures: ["leastShare"], unit: "", must: 0.1 },
  cost("Time until another tab has a record, against a bare put", ["tabs.latency", "peers.bareIdlePut"], 3, 1.5),
  cost(
    "Time to open, publish and read: 1M records against 10k",
    ["fencelog.visitLarge", "fencelog.visitSmall"],
    2,
    1.1,
  ),
  cost("Time of a publish: 1,000 partitions against one", ["fencelog.manyPartitions", "fencelog.single"], 2, 1.1),
  cost("Time of a publish: 1,000 producers against one", ["fencelog.manyProducers", "fencelog.oneProducer"], 2, 1.1),
  speed("Batches into `memory()`: rate against encoding alone", "fencelog.encodingAlone", "fencelog.inMemory", {
    must: 0.33,
    aim: 0.6,
  }),
  ...withNested(cost("Wasm heap, writing and replaying 1M records", ["heapMiB"], 32, 8, " MiB")),
  ...withNested(cost("Longest main-thread task meanwhile", ["longestTaskMs"], 16, 8, " ms")),
  cost("Stored bytes for each byte of JSON, nested values", [nested("storedPerByte")], 0.5, 0.3, ""),
  speed(
    "Batches into an indexed topic: rate against Dexie with one index",
    "peers.dexieIndexedBatches",
    "keys.indexedBatches",
    { must: 8 },
  ),
  ...BY_KEY,
  speed("Spaces: one awaited `run`, rate against a plain publish", "spaces.publish", "spaces.run", {
    must: 0.8,
    aim: 1,
  }),
  speed("The same while it syncs with a server on this machine", "spaces.publish", "spaces.runOnline"),
  cost("Time of a `run`: 100,000 rows against 1,000", ["spaces.runManyRows", "spaces.run"], 2, 1.1),
  { work: "10,000 offline commands: decided in a second", figures: ["commandsPerSecond"], unit: "", must: 5000 },
  cost("Time for each of them: 30,000 against 10,000", ["spaces.uploadThrice", "spaces.upload"], 1.3, 1),
  cost("Longest task for a change under 1,000 pending commands", ["rebaseMs"], 16, 8, " ms"),
  cost(
    "A new device's 10,000 rows: history of 200,000 against 10,000",
    ["spaces.loadLong", "spaces.loadShort"],
    1.5,
    1,
  ),
];

export const ON_SERVERS: Target[] = [
  ...withNested(
    speed("Batches of 1,000: rate against plain inserts", "plain.batches", "fencelog.batches", { must: 1.5, aim: 3 }),
  ),
  speed("Batches of 1,000: rate against multi-row inserts", "multiRow.batches", "fencelog.batches", { must: 2 }),
  speed("Batches of 1,000: rate against one bare row a batch", "oneRow.batches", "fencelog.batches"),
  ...withNested(
    speed("One awaited publish: rate against a plain insert", "plain.single", "fencelog.single", {
      must: 0.8,
      aim: 0.95,
    }),
  ),
  ...withNested(speed("Replay of 100,000: rate against a plain select", "plain.replay", "fencelog.replay")),
  cost("Time to open: the cursors of 100,000 devices against 1,000", ["cursors.many", "cursors.few"], 1.5, 1),
  cost("CPU of a publish: 500 followers of another topic against none", ["waiting.many", "waiting.none"], 1.2, 1),
  cost(
    "Server's CPU for a publish: 1,000 clients each follow a partition, against none",
    ["sockets.cpuFollowed", "sockets.cpuAlone"],
    1.5,
    1.2,
  ),
  cost("The same, for a publish that none of them follows", ["sockets.cpuBeside", "sockets.cpuAlone"], 1.5, 1),
  {
    work: "The same: the 99th percentile of a followed publish's time",
    figures: ["sockets.p99Followed", "sockets.p99Alone"],
    isCost: true,
    unit: "×",
  },
  cost(
    "Time until another client has a record, against a bare server",
    ["sockets.delivery", "sockets.bareDelivery"],
    2,
    1.5,
  ),
  cost("Time to open: 1,024 vanished clients against 100", ["opening.manySessions", "opening.fewSessions"], 1.5, 1),
  cost("Time to open: 8,000 topics and groups against 800", ["opening.manyTopics", "opening.fewTopics"], 10, 5),
  { work: "Compaction: bytes read for each byte published", figures: ["compactionSmallRead"], unit: "" },
  cost("The same: 500,000 keys against 50,000", ["compactionLargeRead", "compactionSmallRead"], 1.5, 1),
  cost("The same: 10 handles against one", ["compactionSharedRead", "compactionSmallRead"], 1.5, 1),
  cost("Time to open: 500,000 keys against 50,000", ["compactionLarge.open", "compactionSmall.open"], 1.5, 1),
  cost("Wasm heap, compacting 500,000 keys", ["compactionLargeHeapMiB"], 32, 16, " MiB"),
  cost("A server's peak RSS: sixty uploads of 8 MiB at once", ["uploadsPeakMB"], 200, 160, " MB"),
  cost("The same: one JSON body of five million `{}`", ["hostileJsonPeakMB"], 200, 120, " MB"),
  cost("Peak RSS, backing up 1 GB", ["backupPeakMB"], 200, 150, " MB"),
  cost("Peak RSS, restoring it", ["restorePeakMB"], 200, 150, " MB"),
  { work: "Backing up 1 GB to a file", figures: ["backupMBPerSecond"], unit: " MB/s" },
  { work: "Restoring it", figures: ["restoreMBPerSecond"], unit: " MB/s" },
  ...BY_KEY,
  againstReference("Durable Streams, one awaited append: rate against the reference server", "single"),
  againstReference("The same: 16 writers of one stream", "oneStream"),
  againstReference("The same: 16 writers, each of its own stream", "ownStreams"),
  againstReference("The same: catching up on 5 MB of JSON", "readJson"),
  againstReference("The same: catching up on 5 MB of bytes", "readBytes"),
  againstReference("The same: catching up on the last hundredth of those bytes", "resumeBytes"),
  cost(
    "Time of an append to 50 streams: in a log of 50,000 against 50",
    ["streams.many.busy", "streams.few.busy"],
    1.5,
    1,
  ),
  cost(
    "The same, with appends spread over all the streams",
    ["streams.many.scattered", "streams.few.scattered"],
    1.5,
    1,
  ),
];

/** fencelog's own figures that are worth knowing as rates. */
export const RATES = {
  "Batches of 1,000": "fencelog.batches",
  "One awaited publish at a time": "fencelog.single",
  Replay: "fencelog.replay",
};
