// The ordered map of storage/store.ts as one SQLite table, for whatever can run a statement synchronously.

import { isBytes, tagOf } from "../../base/check.js";
import { messageOf } from "../../base/error.js";
import { free } from "../../base/free.js";
import { joined } from "../../records/pack.js";
import type { Program, Read, Row, Write } from "../store.js";

/** A Durable Object's rows take 2 MB at most, so a longer value is split over several. */
const PART_BYTES = 1 << 20;

// The table keeps its rowid: without one, every search would have to load the values that it passes.
const CREATE = `CREATE TABLE IF NOT EXISTS fencelog (
  key TEXT NOT NULL, part INTEGER NOT NULL, value BLOB NOT NULL, PRIMARY KEY (key, part))`;
const KEYS = "SELECT key FROM fencelog WHERE key >= ? AND key < ? AND part = 0 ORDER BY key LIMIT ?";
// The range ends at the first key past the limit. `key IN` would build a temporary table, which takes longer than the read.
const PARTS = `SELECT key, part, value FROM fencelog
  WHERE key >= ? AND key < coalesce((${KEYS} OFFSET ?), ?) ORDER BY key, part`;
// With SELECT, a full database fails this statement alone. With VALUES, SQLite would roll back the whole transaction, and
// a Durable Object is reset when that happens.
const INSERT = "INSERT INTO fencelog (key, part, value) SELECT ?, ?, ?";
const DELETE_KEY = "DELETE FROM fencelog WHERE key = ?";
const DELETE_RANGE = "DELETE FROM fencelog WHERE key >= ? AND key < ?";
const DROP = "DROP TABLE IF EXISTS fencelog";

export type Parameter = string | number | Uint8Array;

/** Runs one statement and gives all of its rows. */
export type Sql = (statement: string, ...parameters: Parameter[]) => Record<string, unknown>[];

/** SQLite failed, as opposed to the program that was using it. */
export class SqlFailure extends Error {}

/** Runs `program` inside the caller's transaction. Returns whether it wrote anything. */
export function runProgram(sql: Sql, program: Program): boolean {
  const table = new SqlTable(sql);
  let step = program.next();
  while (!step.done) step = program.next(step.value.map((read) => table.read(read)));
  for (const write of step.value) table.write(write);
  return step.value.length > 0;
}

export function dropTable(sql: Sql): void {
  new SqlTable(sql).drop();
}

/** The table comes with the first write and may be dropped at any time, so a missing one counts as empty. */
class SqlTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  read({ from, to, limit, keys }: Read): Row[] {
    if (keys) return (this.#run(KEYS, from, to, limit) ?? []).map(({ key }) => String(key));
    const values: Uint8Array[][] = [];
    let current: unknown;
    for (const { key, part, value } of this.#run(PARTS, from, from, to, 1, limit, to) ?? []) {
      if (part === 0) {
        current = key;
        values.push([]);
      }
      if (key === current) values.at(-1)?.push(bytesOf(value));
    }
    return values.map((parts) => joined(parts));
  }

  write(write: Write): void {
    if (!("key" in write)) {
      this.#run(DELETE_RANGE, write.from, write.to);
      return;
    }
    const { key, value } = write;
    if (!this.#run(DELETE_KEY, key)) this.#run(CREATE);
    for (let part = 0; part === 0 || part * PART_BYTES < value.length; part++) {
      this.#run(INSERT, key, part, value.subarray(part * PART_BYTES, (part + 1) * PART_BYTES));
    }
    free(value);
  }

  drop(): void {
    this.#run(DROP);
  }

  /** Gives `undefined` if there is no table. */
  #run(statement: string, ...parameters: Parameter[]): ReturnType<Sql> | undefined {
    try {
      return this.#sql(statement, ...parameters);
    } catch (cause) {
      if (statement !== INSERT && messageOf(cause).includes("no such table: fencelog")) return undefined;
      throw new SqlFailure(messageOf(cause), { cause });
    }
  }
}

/** Whatever is not a blob was not written here. As no bytes, it fails its checksum. */
function bytesOf(value: unknown): Uint8Array {
  if (isBytes(value)) return value;
  return tagOf(value) === "ArrayBuffer" ? new Uint8Array(value as ArrayBuffer) : new Uint8Array();
}
