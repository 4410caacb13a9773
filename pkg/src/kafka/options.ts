/** The bytes of a Kafka `.log` file, or of several in a row. */
export type Segment = Uint8Array | Blob | ReadableStream<Uint8Array>;

export interface ExportOptions {
  /** Needed if the topic has more than one. */
  partition?: number;
}

export interface ImportOptions {
  /** Where all the records go. Needed if the topic has more than one. */
  partition?: number;
  /** A transaction with no marker in the file refuses the import, by default. "skip" leaves its records out instead. */
  unfinished?: "fail" | "skip";
  /** Counts up to the size of the file. An array or a Blob is read twice, and each reading counts for half. */
  onProgress?: (bytesRead: number) => void;
  /**
   * More than 8 MiB of records are written in a transaction, which holds the partition's readers back. This is how long
   * it may stay open. Default: 15 minutes.
   */
  transactionTimeoutMs?: number;
  /** Gives up the import, unless its last write has begun. */
  signal?: AbortSignal;
}
