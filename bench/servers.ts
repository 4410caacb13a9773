// The trials in Node, and in a Durable Object on workerd.

import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { deleteLog, openLog } from "fencelog";
import { sqlite } from "fencelog/node";
import { Workerd } from "../tests/support/workerd.ts";
import { backupTrials } from "./backup.ts";
import { compactionTrials } from "./compaction.ts";
import { cursorTrials } from "./cursors.ts";
import { keyTrials } from "./keys.ts";
import { openingTrials } from "./opening.ts";
import { type Contender, CREATE, INSERT, SELECT, throughLog, throughSql } from "./server/phases.ts";
import { trialOf } from "./server/trial.ts";
import { measureSockets } from "./sockets.ts";
import { streamTrials } from "./streams/trials.ts";
import { asNested, interleave, nested, type Samples, type Trial } from "./trial.ts";
import { uploadTrials } from "./uploads.ts";
import { chooseValues } from "./values.ts";
import { waitingTrials } from "./waiting.ts";

export async function measureNode(rounds: number, only: RegExp): Promise<Samples> {
  await using folder = await mkdtempDisposable(join(tmpdir(), "fencelog-bench-"));
  const fencelog = trialOf("fencelog", (fresh) => throughLog(() => openLog(sqlite(join(folder.path, fresh)))));
  const plain = trialOf("plain", (fresh) => plainFile(join(folder.path, fresh)));
  const fileOf = (name: string) => sqlite(join(folder.path, name));
  const keys = keyTrials({ open: (name) => openLog(fileOf(name)), remove: (name) => deleteLog(fileOf(name)) });
  const trials = Object.entries({
    fencelog,
    plain,
    [nested("fencelog")]: withNestedValues(fencelog),
    [nested("plain")]: withNestedValues(plain),
    ...Object.fromEntries(Object.entries(keys).map(([name, trial]) => [`keys.${name}`, trial])),
    ...waitingTrials,
    ...compactionTrials(folder.path),
    ...openingTrials(folder.path),
    ...cursorTrials(folder.path),
    ...streamTrials(folder.path),
    ...uploadTrials(folder.path),
    ...backupTrials(folder.path),
  }).filter(([name]) => only.test(name));
  const samples = await interleave("node", Object.fromEntries(trials), rounds);
  return { ...samples, ...(await measureSockets(folder.path, rounds, only)) };
}

function withNestedValues(trial: Trial): Trial {
  return asNested(() => {
    chooseValues("nested");
    return trial().finally(() => chooseValues("flat"));
  });
}

function plainFile(path: string): Contender {
  let database: DatabaseSync;
  let insert: StatementSync;
  return throughSql({
    open() {
      database = new DatabaseSync(path);
      database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; ${CREATE}`);
      insert = database.prepare(INSERT);
    },
    insert: (json) => insert.run(json),
    transact(work) {
      database.exec("BEGIN IMMEDIATE");
      work();
      database.exec("COMMIT");
    },
    select: () => database.prepare(SELECT).all(),
    close: () => database.close(),
  });
}

export async function measureWorkerd(rounds: number): Promise<Samples> {
  await using workerd = await Workerd.start(join(import.meta.dirname, "server/worker.ts"), ["Bench"]);
  const inObject = (name: string) =>
    trialOf(name, (fresh) => {
      const phase = (phase: keyof Contender) => async (count?: number) => {
        const { ok } = await fetch(`${workerd.url}/${name}/${fresh}/${phase}/${count}`);
        if (!ok) throw new Error(workerd.output);
      };
      const [open, close] = [phase("open"), phase("close")];
      return { open, close, batches: phase("batches"), singles: phase("singles"), replay: phase("replay") };
    });
  return await interleave("workerd", { fencelog: inObject("fencelog"), plain: inObject("plain") }, rounds);
}
