// The work on a server, through fencelog and through plain SQL on the same SQLite. It is timed from outside, since a
// Durable Object's clock stands still between its I/O.

import type { Log } from "fencelog";
import { Audit, BATCH, batchAt, type Value, valueAt } from "../values.ts";
import { events, fill, replay } from "../workloads.ts";

export interface Contender {
  open(): Promise<unknown>;
  batches(count: number): Promise<unknown>;
  singles(count: number): Promise<unknown>;
  /** Also checks every value. */
  replay(count: number): Promise<unknown>;
  close(): Promise<unknown>;
}

export function throughLog(open: () => Promise<Log>): Contender {
  let log: Log;
  return {
    async open() {
      log = await open();
      await events(log);
    },
    batches: async (count) => fill(await events(log), count),
    async singles(count) {
      const topic = await events(log);
      for (let index = 0; index < count; index++) await topic.publish({ value: valueAt(index) });
    },
    replay: async (count) => replay(await events(log), count),
    close: () => log.close(),
  };
}

export interface PlainSql {
  open(): void;
  insert(json: string): void;
  /** Runs `work` in a transaction, and resolves once that is durable. */
  transact(work: () => void): unknown;
  select(): Iterable<Record<string, unknown>>;
  close(): void;
}

export const CREATE = "CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, value TEXT NOT NULL)";
export const INSERT = "INSERT INTO events (value) VALUES (?)";
export const SELECT = "SELECT value FROM events ORDER BY id";

export function throughSql(sql: PlainSql): Contender {
  const write = (values: Value[]) =>
    sql.transact(() => {
      for (const value of values) sql.insert(JSON.stringify(value));
    });
  return {
    open: async () => sql.open(),
    async batches(count) {
      for (let index = 0; index < count / BATCH; index++) await write(batchAt(index));
    },
    async singles(count) {
      for (let index = 0; index < count; index++) await write([valueAt(index)]);
    },
    async replay(count) {
      const audit = new Audit();
      for (const { value } of sql.select()) audit.see(JSON.parse(value as string));
      audit.expect(count);
    },
    close: async () => sql.close(),
  };
}
