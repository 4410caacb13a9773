// SIGKILL of workerd under clients that stay alive, and whose calls have to come through the restart exactly once.

import { connect } from "fencelog/http";
import { Workerd } from "../../support/workerd.ts";
import { audit } from "../audit.ts";
import type { Arena } from "../campaign.ts";
import type { Life } from "../witness.ts";
import { work } from "../workload.ts";

export async function killWorkerd(): Promise<Arena> {
  const workerd = await Workerd.start();
  const url = `${workerd.url}/victim`;
  return {
    async strike(witness) {
      const life = witness.life();
      const stopping = new AbortController();
      const log = await connect(url, { fetch: watchedFetch(life) });
      const working = work(log, life.plan, life.hear, stopping.signal).catch((error) => {
        life.hear({ crash: String(error) });
      });
      try {
        await life.midWrite();
        const { isCommitting } = life;
        await workerd.restart();
        await life.until("ok", 5);
        return isCommitting;
      } finally {
        stopping.abort();
        await working;
      }
    },
    audit: async () => audit(await connect(url)),
    [Symbol.asyncDispose]: () => workerd.close(),
  };
}

/** From outside, a commit lasts from when its request is sent until the reply comes. */
function watchedFetch(life: Life): typeof fetch {
  return (url, init) => {
    if (!Buffer.from(init?.body as Uint8Array).includes('"op":"send"')) return fetch(url, init);
    life.hear({ committing: true });
    return fetch(url, init).finally(() => life.hear({ committing: false }));
  };
}
