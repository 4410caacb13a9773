// SIGKILL of Node processes that write to a SQLite file.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { openLog } from "fencelog";
import { sqlite } from "fencelog/node";
import { audit } from "../audit.ts";
import type { Arena } from "../campaign.ts";
import type { Life } from "../witness.ts";

const VICTIM = join(import.meta.dirname, "../victims/process.ts");

export async function killNode(): Promise<Arena> {
  const folder = await mkdtemp(join(tmpdir(), "fencelog-kills-"));
  const path = join(folder, "log.db");
  return {
    async strike(witness) {
      // Now and then another process shares the file. It has to carry on, until it is killed in its turn.
      const lives = [witness.life(0), ...(witness.random.below(4) === 0 ? [witness.life(1)] : [])];
      const kills = lives.map((life) => start(path, life));
      try {
        for (const [index, life] of lives.entries()) {
          await life.midWrite();
          assert.equal(await kills[index](), "SIGKILL", "the victim ended by itself");
        }
      } finally {
        await Promise.all(kills.map((kill) => kill()));
      }
      return lives[0].isCommitting;
    },
    audit: async () => audit(await openLog(sqlite(path))),
    [Symbol.asyncDispose]: () => rm(folder, { recursive: true }),
  };
}

/** Gives the function that kills it, hears it out, and tells which signal ended it. */
function start(path: string, life: Life): () => Promise<string | null> {
  const parameters = ["--no-warnings", VICTIM, path, JSON.stringify(life.plan)];
  const child = spawn(process.execPath, parameters, { stdio: ["ignore", "pipe", "inherit"] });
  createInterface(child.stdout).on("line", (line) => life.hear(JSON.parse(line)));
  child.on("exit", (code) => code === null || life.hear({ crash: `The victim exited with status ${code}.` }));
  const closed = once(child, "close");
  return async () => {
    child.kill("SIGKILL");
    return (await closed)[1];
  };
}
