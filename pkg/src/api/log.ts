import type { Consumer, ConsumerOptions } from "./consumer.js";
import type { LogEvent } from "./event.js";
import type { Producer, ProducerOptions, PublishAllOptions, Writes } from "./producer.js";
import type { AnyTopic, Bounds, Receipt, Retention, Topic, TopicOptions } from "./topic.js";

export interface OpenOptions {
  /** The clock behind timestamps, leases, timeouts and retention. Default: `Date.now`. */
  now?: (() => number) | undefined;
  /** Gives up opening, with the signal's reason. It has no effect on a log that is already open. */
  signal?: AbortSignal | undefined;
  /** Never writes: no creation, migration, timeout or housekeeping. A missing log gives LOG_RESET, and a write INVALID_STATE. */
  readOnly?: boolean | undefined;
  /** Hears what happens in the background. Default: errors are printed on the console. */
  onEvent?: ((event: LogEvent) => void) | undefined;
}

/** One handle on a log. Any number of tabs and workers may each have their own. */
export interface Log extends AsyncDisposable {
  /** Opens a topic, creating it if need be. An option that is left out keeps its stored value. */
  topic<V = unknown>(name: string, options?: TopicOptions<V>): Promise<Topic<V>>;
  /** Removes a topic with its records and offsets, and aborts the transactions that touch it. */
  deleteTopic(name: string): Promise<void>;
  /** Forgets a group's offsets and members. */
  deleteGroup(group: string): Promise<void>;
  /** Forgets how far one source has been mirrored into `topic`. `describe` lists the sources. `deleteGroup` never does this. */
  deleteCursor(topic: AnyTopic, group: string, source: string): Promise<void>;
  /** Forgets a producer's identity and sequences. Whoever holds it gets LEASE_EXPIRED. */
  deleteProducer(id: string): Promise<void>;
  /** Moves a group's offset without a consumer: to reset it, or to report the progress of a plain reader. */
  setOffset(group: string, topic: AnyTopic, offset: number, partition?: number): Promise<void>;
  /** Opens a producer. With an `id`, this fences whichever producer had that id before. */
  producer(options?: ProducerOptions): Promise<Producer>;
  /** Makes a member of a group. It claims partitions at its first poll. */
  consumer<V>(options: ConsumerOptions<V>): Promise<Consumer<V>>;
  /** {@link Producer.publishAll} through the handle's own anonymous producer. */
  publishAll<T extends unknown[]>(writes: Writes<T>, options?: PublishAllOptions): Promise<Receipt[]>;
  /** The log's size, topics, producers, open transactions, groups and mirrors' cursors. */
  describe(): Promise<LogInfo>;
  /** Runs every timeout, retention and compaction that is due, and says when time alone next makes one due. */
  maintain(): Promise<{ nextDueAt: number | null }>;
  /** Reads the whole log and lists its damage. Progress is counted in offsets. */
  verify(options?: { onProgress?: ((done: number, total: number) => void) | undefined }): Promise<Damage[]>;
  /** Finishes the queued writes, aborts this handle's open transactions and ends its readers. */
  close(): Promise<void>;
}

export interface LogInfo {
  /** What the log holds, after compression. The storage's own overhead comes on top. */
  storedBytes: number;
  topics: TopicInfo[];
  producers: { id?: string; pid: number; epoch: number; inTransaction: boolean }[];
  transactions: TransactionInfo[];
  groups: GroupInfo[];
  /** How far each source has been mirrored into `topic`. `source` is a topic's id, and `partition` and `offset` are its. */
  cursors: { topic: string; group: string; source: string; partition: number; offset: number }[];
}

export interface TopicInfo {
  name: string;
  id: string;
  partitions: Bounds[];
  /** As `log.topic` takes them. */
  settings: { retention: Retention; compact: false | { tombstoneMs: number }; index?: true };
  /** The size of the topic's records before compression, and of those in each partition. */
  bytes: number;
  partitionBytes: number[];
}

/** A transaction that is open. */
export interface TransactionInfo {
  /** Its producer's. */
  id?: string;
  pid: number;
  startedAt: number;
  ageMs: number;
  /** When it times out. */
  deadline: number;
  /** Its first record in each partition that it has written to. Readers of committed records cannot get past that. */
  offsets: { topic: string; partition: number; offset: number }[];
}

export interface GroupInfo {
  name: string;
  /** `lag` counts the committed records from `offset` on. */
  offsets: { topic: string; partition: number; offset: number; lag: number }[];
  /** `activeAt` is the time of the member's latest claim, commit or heartbeat. `partitions` are those that it owns. */
  members: { id: number; activeAt: number; partitions: { topic: string; partition: number }[] }[];
}

/** The offsets from `from` up to `to` cannot be read. With no `topic`, the damage is in the log's own state. */
export interface Damage {
  topic?: string;
  partition?: number;
  from?: number;
  to?: number;
  reason: string;
}
