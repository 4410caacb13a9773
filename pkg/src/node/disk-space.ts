// Keeps a log in a SQLite file able to make room on a full disk.
//
// SQLite needs free space for everything, even to open a file or to delete rows: a commit goes to the write-ahead log
// (WAL), and the WAL can be emptied only once the database file has grown to take in its pages. So an ordinary write
// commits only while a reserve covers that growth and a small commit more. A write that makes room may spend the reserve.

import { type Emit, failureEvent } from "../base/events.js";
import { finalSqliteError, storageFull } from "../storage/sql/errors.js";
import type { Sql } from "../storage/sql/table.js";
import { Reserve, sizeOf } from "./reserve.js";

/** Enough to open the file and commit a step of housekeeping. */
const LEAST_RESERVE_BYTES = 512 << 10;
/** Freeing a page changes a few bytes of SQLite's own lists, so dropping a whole log takes this share of its size. */
const FREEING_SHARE = 1 / 256;
/** The file shrinks in steps. Each takes about as much room as it gives back, so the next can be twice as large. */
const FIRST_STEP_PAGES = 32;
const LARGEST_STEP_PAGES = 2048;
/** The values of `PRAGMA auto_vacuum`. */
const [FULL, INCREMENTAL] = [1, 2];

export class DiskSpace {
  readonly reserve: Reserve;
  readonly #path: string;
  readonly #sql: Sql;
  readonly #emit: Emit;

  constructor(path: string, sql: Sql, emit: Emit) {
    this.reserve = new Reserve(path);
    this.#path = path;
    this.#sql = sql;
    this.#emit = emit;
  }

  /** Comes just before an ordinary commit, and throws QUOTA_EXCEEDED if the reserve cannot cover it. */
  cover(): void {
    if (this.#hasFreePages()) this.#sql("PRAGMA incremental_vacuum");
    const size = sizeOf(this.#path);
    const growth = this.#pragma("page_count") * this.#pragma("page_size") - size;
    if (!this.reserve.growTo(this.#restingBytes(size) + Math.max(growth, 0))) throw storageFull();
  }

  /** Comes before a write that may spend the reserve. */
  spend(): void {
    this.#attempt(() => {
      this.reserve.shrinkTo(0);
      this.#emptyWal();
      // With FULL, the commit that frees pages also moves as many others, all through the WAL.
      if (this.#pragma("auto_vacuum") === FULL) this.#sql("PRAGMA auto_vacuum = INCREMENTAL");
    });
  }

  /** Comes after the reserve has been spent. Gives free pages back to the disk, and takes what it can as the reserve. */
  recover(): void {
    this.#attempt(() => {
      this.#emptyWal();
      for (let pages = FIRST_STEP_PAGES; this.#hasFreePages(); pages = Math.min(2 * pages, LARGEST_STEP_PAGES)) {
        this.#sql(`PRAGMA incremental_vacuum(${pages})`);
        this.#emptyWal();
      }
    });
    this.#attempt(() => this.reserve.growTo(this.#restingBytes()));
  }

  /** Comes after a connection has closed. If that was the last, the WAL is gone, and needs no cover. */
  rest(): void {
    if (sizeOf(`${this.#path}-wal`) === 0) this.#attempt(() => this.reserve.shrinkTo(this.#restingBytes()));
  }

  #restingBytes(size = sizeOf(this.#path)): number {
    return LEAST_RESERVE_BYTES + Math.floor(size * FREEING_SHARE);
  }

  /** Whether the file has pages that only `incremental_vacuum` gives back. */
  #hasFreePages(): boolean {
    return this.#pragma("freelist_count") > 0 && this.#pragma("auto_vacuum") === INCREMENTAL;
  }

  #emptyWal(): void {
    this.#sql("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  #pragma(name: string): number {
    return Number(this.#sql(`PRAGMA ${name}`)[0]?.[name]);
  }

  /** No write's outcome rests on this work, and the next write that finds the disk full does it again. */
  #attempt(work: () => unknown): void {
    try {
      work();
    } catch (cause) {
      const error = finalSqliteError(cause);
      this.#emit(failureEvent("disk-space", "The log could not make or keep room on its disk.", error));
    }
  }
}
