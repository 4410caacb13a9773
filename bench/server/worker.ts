// Runs one phase for each request, in the object that it names: /<contender>/<name>/<phase>/<count>.

/// <reference path="../../pkg/src/cloudflare/platform.d.ts" />

import { DurableObject } from "cloudflare:workers";
import { openLog } from "fencelog";
import { durableObject } from "fencelog/cloudflare";
import { type Contender, CREATE, INSERT, SELECT, throughLog, throughSql } from "./phases.ts";

interface Storage {
  sql: { exec(statement: string, ...parameters: string[]): Iterable<Record<string, unknown>> };
  transactionSync(work: () => void): void;
  sync(): Promise<void>;
}

export class Bench extends DurableObject {
  readonly #storage = (this.ctx as { storage: Storage }).storage;
  readonly #contenders: Record<string, Contender> = {
    fencelog: throughLog(() => openLog(durableObject(this.ctx))),
    plain: throughSql({
      open: () => this.#storage.sql.exec(CREATE),
      insert: (json) => this.#storage.sql.exec(INSERT, json),
      transact: (work) => {
        this.#storage.transactionSync(work);
        return this.#storage.sync();
      },
      select: () => this.#storage.sql.exec(SELECT),
      close() {},
    }),
  };

  override async fetch(request: Request): Promise<Response> {
    const [, contender, , phase, count] = new URL(request.url).pathname.split("/");
    await this.#contenders[contender][phase as keyof Contender](Number(count));
    return new Response();
  }
}

export default {
  fetch: (request: Request, env: { Bench: { getByName(name: string): Pick<Bench, "fetch"> } }) =>
    env.Bench.getByName(new URL(request.url).pathname.split("/", 3).join()).fetch(request),
};
