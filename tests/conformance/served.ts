// The target for a log that is reached through a server. Runs in Node and in a page.

import { deleteLog, type Log, memory, openLog } from "fencelog";
import { type ConnectOptions, serve } from "fencelog/http";
import { LONG_TIMEOUT_MS, skipTimeout } from "../support/clock.ts";
import type { LogLocation } from "./target.ts";

const IN_DOUBT = "a write to a server that keeps failing ends in OUTCOME_UNKNOWN, as network.test.ts holds";
const ON_THE_SERVER = "housekeeping and repairs report to the onEvent of the server's log";
const READ_ONLY = "readOnly is an option of openLog, and not of connect";
const UNORDERED = "it counts on reads arriving in order, so followers.test.ts holds a server to it";

/** The cases that cannot hold through a server, and why. */
export const LOCAL_ONLY: Record<string, string> = {
  "a fenced producer's signal aborts with no call": "over HTTP it aborts at the producer's next call",
  "after storage was down the next publish works, with no gap": IN_DOUBT,
  "a commit that storage refused may be tried again": IN_DOUBT,
  "close finishes even if storage is down": IN_DOUBT,
  "after a trap every waiter gets the first error, and the log opens again whole": IN_DOUBT,
  "damage that stops compaction is reported, and writes go on": ON_THE_SERVER,
  "a round that fails is reported, and the next write tries again": ON_THE_SERVER,
  "one bad copy of the checkpoint is repaired from the other, and reported": ON_THE_SERVER,
  "a missing log gives LOG_RESET, and is not created": READ_ONLY,
  "every write gives INVALID_STATE, and nothing that is due gets done": READ_ONLY,
  "an overdue transaction holds readers back until another handle ends it": READ_ONLY,
  "publishes to another topic, by either handle, wake no follower": UNORDERED,
  "followers of one partition share a fetch": UNORDERED,
};

/** After this many failures in a row a server's store is taken to stay down, and its client's time runs out. */
const FAILURES_OF_AN_OUTAGE = 6;

/** Chapters about the store behind the server. Other tests run them directly on that store. */
export const STORE_ONLY = ["compaction", "damage", "footprint", "housekeeping", "readOnly"];

/** The cases that are about reads that wait. */
export const isAboutWaiting = (chapter: string, name: string) =>
  chapter === "waiting" || (!STORE_ONLY.includes(chapter) && /follower|waiting (poll|reader)|its poll/.test(name));

/** The servers that are running, by path. */
export class Handlers extends Map<string, (request: Request) => Promise<Response>> {
  readonly answer = async (request: Request) => this.get(new URL(request.url).pathname)?.(request) ?? Response.error();
}

type Connector = (path: string, options: ConnectOptions) => Promise<Log>;

/** Each handle has a server of its own on the one storage, which starts and ends with it. */
export function served(handlers: Handlers, connectTo: Connector): LogLocation {
  const shared = memory();
  return {
    storage: shared,
    async open(storage, { now, ...options }) {
      const path = `/${crypto.randomUUID()}`;
      const served = await openLog(storage, { now });
      const handler = serve(served, { authorize: () => true });
      let failures = 0;
      handlers.set(path, async (request) => {
        const response = await handler(request);
        failures = response.status >= 500 ? failures + 1 : 0;
        if (failures >= FAILURES_OF_AN_OUTAGE) skipTimeout();
        return response;
      });
      const stop = () => served.close().then(() => void handlers.delete(path));
      const log = await connectTo(path, { timeoutMs: LONG_TIMEOUT_MS, ...options }).catch(async (error) => {
        await stop();
        throw error;
      });
      const close = log.close.bind(log);
      return Object.assign(log, { close: () => close().then(stop) } satisfies Partial<Log>);
    },
    destroy: () => deleteLog(shared),
  };
}
