import type { Schema } from "./schema.js";

/** Turns a topic's values into bytes and back. It never sees a tombstone. */
export interface Codec<V> {
  /** A string is stored as UTF-8. */
  encode(value: V): Uint8Array | string;
  decode(bytes: Uint8Array<ArrayBuffer>): V;
}

export interface TopicOptions<V> {
  /** With `false`, a topic that does not exist gives UNKNOWN_TOPIC. Default: `true`. */
  create?: boolean | undefined;
  /** From 1 to 1,024, and fixed once the topic exists. Default: 1. */
  partitions?: number | undefined;
  /** Not stored: each handle chooses its own. Default: `json`. */
  codec?: Codec<V> | undefined;
  /** Checks each value as it is published, and as it is read. It also gives the topic its type. Not stored. */
  schema?: Schema<V> | undefined;
  /** Default: keep everything, which `{}` restores. */
  retention?: Retention | undefined;
  /** Keeps only the newest record of each key. A tombstone stays for `tombstoneMs`, a day by default. */
  compact?: boolean | { tombstoneMs?: number | undefined } | undefined;
  /** Indexes the records by key. Turning it on later indexes what is there, in bounded steps. Default: `false`. */
  index?: boolean | undefined;
  /** Only for a topic that this call creates. `update` changes it later. Default: never. */
  expiry?: TopicExpiry | undefined;
  /** Only for a topic that this call creates. `update` changes it later. */
  metadata?: Record<string, string> | undefined;
}

/** When a topic is deleted by itself. Given both, at the earlier. */
export interface TopicExpiry {
  /** Milliseconds since 1970. */
  at?: number | undefined;
  /** After this long with no new record and no `update`. Reading does not count. */
  idleMs?: number | undefined;
}

/** A change to a topic itself, which lands whole or not at all. Even an empty one restarts `idleMs`. */
export interface TopicUpdate {
  /** Ends the topic for good. Later records and metadata get TOPIC_CLOSED, and followers end after the last record. */
  close?: boolean | undefined;
  /** Replaces the expiry. `{}` removes it. */
  expiry?: TopicExpiry | undefined;
  /** Sets these names, and leaves the others. `null` removes one. */
  metadata?: Record<string, string | null> | undefined;
  /** The values that these names must have, with `null` for none. Otherwise the call gives OFFSET_MISMATCH. */
  expectedMetadata?: Record<string, string | null> | undefined;
}

export interface TopicState {
  closed: boolean;
  expiry: TopicExpiry;
  /** Of the names that were asked for, those that have a value. */
  metadata: Record<string, string>;
  partitions: Bounds[];
}

export interface Retention {
  /** Drops records this long after they were appended. */
  ms?: number | undefined;
  /** Drops a partition's oldest records once it holds more than this, before compression. */
  bytes?: number | undefined;
  /** Keeps a record until each of these groups has committed it. With no `ms` or `bytes`, it is dropped then. */
  consumedBy?: string[] | undefined;
}

/** The `bytes` codec gives arrays with a buffer of their own, but takes any. */
type AnyBytes<V> = V extends Uint8Array ? (Uint8Array<ArrayBuffer> extends V ? Uint8Array : never) : never;

export interface NewRecord<V> {
  key?: string | Uint8Array | null | undefined;
  /** `null` is a tombstone, whatever the codec. Type the topic as `V | null` to write one. */
  value: V | AnyBytes<V>;
  headers?: Record<string, string | Uint8Array> | undefined;
  /** Milliseconds since 1970. Default: the time of the append. */
  timestamp?: number | undefined;
}

export interface LogRecord<V> {
  topic: string;
  partition: number;
  offset: number;
  timestamp: number;
  key: string | null;
  value: V;
  headers: Record<string, string>;
  /** The record as it is stored, for keys and headers that are not text. */
  readonly raw: { key: Uint8Array | null; value: Uint8Array | null; headers: [string, Uint8Array | null][] };
}

export interface Bounds {
  /** The first offset that is kept. */
  start: number;
  /** The first offset of the oldest open transaction, or `end`. A read_committed reader stops here. */
  stable: number;
  /** The next offset to be written. */
  end: number;
}

export interface PublishOptions {
  /**
   * Needed if the topic has more than one, except where keys choose it: for a single record with no condition, and
   * with `expectedKeys` if those and the records' keys all belong to one partition.
   */
  partition?: number | undefined;
  /** Writes only if the partition ends exactly here, and otherwise gives OFFSET_MISMATCH. */
  expectedOffset?: number | undefined;
  /**
   * Writes only if each key's newest record in the partition is at this offset, and otherwise gives OFFSET_MISMATCH.
   * `null` stands for a tombstone or no record. Needs `index`.
   */
  expectedKeys?: Record<string, number | null> | undefined;
  /** Drops the records below this offset in the same atomic step. Not allowed in an open transaction. */
  trimBefore?: number | undefined;
  /** Updates the topic in the same atomic step, after the records. Not allowed in an open transaction. */
  update?: TopicUpdate | undefined;
}

export interface Receipt {
  topic: string;
  partition: number;
  /** The offset of the first record. */
  offset: number;
  /** The offset after the last record, and so the next `expectedOffset`. */
  nextOffset: number;
}

export interface Topic<V> {
  readonly name: string;
  /** Unique in the world, and new each time the topic or its log is created. Keep it beside any offset you store. */
  readonly id: string;
  readonly partitions: number;
  /** Appends records to one partition through the handle's own producer, which cannot be fenced. */
  publish(records: NewRecord<V> | NewRecord<V>[], options?: PublishOptions): Promise<Receipt>;
  /** A reader of one partition. It starts, and checks its options, when it is first iterated. */
  read(options?: ReadOptions): Reader<V>;
  /**
   * The key's newest committed record, even past `stable`, or `undefined` if there is none or it is a tombstone. The
   * partition defaults to the key's own. With no index, it scans.
   */
  get(key: string | Uint8Array, options?: { partition?: number | undefined }): Promise<LogRecord<V> | undefined>;
  offsets(partition?: number): Promise<Bounds>;
  /** The partition that Kafka's default partitioner gives this key. */
  partitionFor(key: string | Uint8Array): number;
  /** Drops the records below `offset`, even those that retention would keep. */
  trim(offset: number, partition?: number): Promise<void>;
  /** Closes the topic, or changes its expiry or its metadata. */
  update(update: TopicUpdate): Promise<void>;
  /** How the topic stands at one moment, with its metadata of up to 16 names. */
  describe(options?: { metadata?: string[] | undefined }): Promise<TopicState>;
}

// biome-ignore lint/suspicious/noExplicitAny: a topic's values are both read and written, so only `any` admits all
export type AnyTopic = Topic<any>;

export type Isolation = "read_committed" | "read_uncommitted";

/** An offset, an end of the partition, or the first record with this timestamp or a later one. */
export type Position = number | "start" | "end" | { timestamp: number };

export interface ReadOptions {
  /** Needed if the topic has more than one, unless `key` is given: the default is then the key's own. */
  partition?: number | undefined;
  /** Only this key's records. With no index, it scans. */
  key?: string | Uint8Array | undefined;
  /** Newest first. Not with `follow`. */
  reverse?: boolean | undefined;
  /**
   * An offset outside the partition gives OFFSET_OUT_OF_RANGE. Default: "start". In reverse it is the first offset that
   * is not read, and the default is "end".
   */
  from?: Position | undefined;
  /** Forwards, the first offset that is not read. In reverse, the last one that is. It may lie outside the partition. */
  to?: Position | undefined;
  /** The most records that the reader gives, however often it is iterated. */
  limit?: number | undefined;
  /** Waits for new records at the end, until the topic or the log closes or `signal` aborts. */
  follow?: boolean | undefined;
  /** Default: "read_committed". */
  isolation?: Isolation | undefined;
  signal?: AbortSignal | undefined;
}

/** Iterating again goes on from `position`. */
export interface Reader<V> extends AsyncIterable<LogRecord<V>> {
  /** The same records in arrays, which is the fastest way to read. */
  batches(): AsyncIterable<LogRecord<V>[]>;
  toArray(): Promise<LogRecord<V>[]>;
  /**
   * The `from` that goes on after the last record yielded. Once a reader with no `reverse`, `to` or `limit` has ended or
   * is waiting, it is the `expectedOffset` to use.
   */
  readonly position: number;
}
