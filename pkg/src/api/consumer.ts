import type { Isolation, LogRecord, Position, Topic } from "./topic.js";

export interface ConsumerOptions<V> {
  group: string;
  topics: Topic<V>[];
  /** Where the group begins in a partition for which it has no offset. Default: "start". */
  from?: "start" | "end" | undefined;
  /** Default: "read_committed". */
  isolation?: Isolation | undefined;
  /** A member that leaves records waiting this long with no commit loses its partitions. Default: 30,000. */
  stallMs?: number | undefined;
}

export interface PollOptions {
  /** Default: 1,000. */
  maxRecords?: number | undefined;
  /** How long to wait for a first record. Default: 0. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** A member of a group. It commits only when asked. Iterating hands out one record at a time, until it closes. */
export interface Consumer<V> extends AsyncIterable<LogRecord<V>>, AsyncDisposable {
  poll(options?: PollOptions): Promise<LogRecord<V>[]>;
  /** Commits everything handed out, or only `through` and what was handed out before it. */
  commit(through?: LogRecord<V>): Promise<void>;
  /** Moves within a partition that this member owns. The next commit stores the new place. */
  seek(topic: Topic<V>, partition: number, position: Position): Promise<void>;
  /** The partitions that it owned when it last looked. */
  readonly assignment: { topic: string; partition: number }[];
  /** How many records of its topics the group has yet to commit. */
  lag(): Promise<number>;
  /** Leaves the group. What was not committed goes to the next owner. */
  close(): Promise<void>;
}

// biome-ignore lint/suspicious/noExplicitAny: a consumer both gives and takes its records, so only `any` admits all
export type AnyConsumer = Consumer<any>;
