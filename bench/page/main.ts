// All that a page can be asked to do, as `bench.<contender>.<trial>`.

import { deleteLog, openLog } from "fencelog";
import { keyTrials } from "../keys.ts";
import * as peers from "../peers/indexeddb.ts";
import type { trials } from "../peers/sqlite-worker.ts";
import { chooseValues, kind } from "../values.ts";
import * as fencelog from "./fencelog.ts";
import * as tabs from "./tabs.ts";

let worker: Worker | undefined;

const inWorker = (trial: keyof typeof trials) => () =>
  new Promise<number>((resolve, reject) => {
    worker ??= new Worker("/sqlite-worker.js", { type: "module" });
    worker.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data.ms));
    worker.onerror = ({ message }) => reject(new Error(message));
    worker.postMessage([trial, kind]);
  });

const sqlite = { prepare: inWorker("prepare"), batches: inWorker("batches"), replay: inWorker("replay") };

const keys = keyTrials({ open: openLog, remove: deleteLog });

Object.assign(globalThis, { bench: { fencelog, keys, peers, sqlite, tabs, chooseValues } });
