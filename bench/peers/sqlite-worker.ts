// SQLite-wasm on OPFS, tuned as its documentation advises: the pool of access handles, which is its fastest VFS, with
// an exclusive lock, a write-ahead log and prepared statements. Timing happens in this worker, so messages cost nothing.

import load from "@sqlite.org/sqlite-wasm";
import * as sizes from "../sizes.ts";
import { Audit, BATCH, batchAt, chooseValues, type Kind, kind, timed, timedEach } from "../values.ts";

const pool = load().then((sqlite) => sqlite.installOpfsSAHPoolVfs({ initialCapacity: 12 }));

async function open(name: string) {
  const database = new (await pool).OpfsSAHPoolDb(name);
  database.exec(`
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, value TEXT NOT NULL)`);
  return database;
}

async function write(name: string, count: number): Promise<number> {
  const database = await open(name);
  const insert = database.prepare("INSERT INTO events (value) VALUES (?)");
  const ms = await timedEach(count / BATCH, (index) =>
    database.transaction(() => {
      for (const value of batchAt(index)) insert.bind(1, JSON.stringify(value)).stepReset();
    }),
  );
  insert.finalize();
  database.close();
  return ms / BATCH;
}

async function read(name: string, count: number): Promise<number> {
  const database = await open(name);
  const audit = new Audit();
  const ms = await timed(count, () => {
    const select = database.prepare("SELECT value FROM events ORDER BY id");
    while (select.step()) audit.see(JSON.parse(select.getString(0) as string));
    select.finalize();
  });
  audit.expect(count);
  database.close();
  return ms;
}

export const trials = {
  prepare: () => write(`/replayed-${kind}`, sizes.REPLAYED),
  replay: () => read(`/replayed-${kind}`, sizes.REPLAYED),
  async batches() {
    const ms = await write("/trial", sizes.BATCHED);
    await read("/trial", sizes.BATCHED);
    (await pool).unlink("/trial");
    return ms;
  },
};

addEventListener("message", ({ data: [trial, values] }: MessageEvent<[keyof typeof trials, Kind]>) => {
  chooseValues(values);
  trials[trial]().then(
    (ms) => postMessage({ ms }),
    (error) => postMessage({ error: String(error) }),
  );
});
