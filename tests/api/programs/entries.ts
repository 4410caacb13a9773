// Compiled, never run: what programs do with the other entries.

import { type Log, openLog, type Topic, text } from "fencelog";
import { durableObject, LogObject } from "fencelog/cloudflare";
import { type Access, type ConnectOptions, connect, type ServeOptions, serve } from "fencelog/http";
import { exportSegment, importSegment } from "fencelog/kafka";
import { sqlite } from "fencelog/node";
import type { Job, JobOptions, JobStatus, Live, Recovery, StateMachine, Step } from "fencelog/streams";
import { drain, mirror, processor, publishSeries, stateMachine, table } from "fencelog/streams";

declare const log: Log;
declare const counts: Topic<number>;
declare const names: Topic<string | null>;
declare const signal: AbortSignal;

function subjectOf(access: Access): string | undefined {
  switch (access.action) {
    case "read":
    case "write":
    case "create":
      return access.topic;
    case "produce":
      return access.producer;
    case "consume":
      return access.group;
    case "admin":
      return access.topic ?? access.producer ?? access.group;
  }
}

export class Tenant extends LogObject {
  protected async authorize(request: Request, access: Access) {
    return request.headers.get("subject") === subjectOf(access);
  }

  override async fetch(request: Request): Promise<Response> {
    (await this.log()) satisfies Log;
    await this.alarm();
    return super.fetch(request);
  }
}

export async function serving(state: unknown, request: Request) {
  await openLog(durableObject(state));
  const options: ServeOptions = { authorize: (_, access) => access.action === "read", origins: ["*"] };
  (await serve(await openLog(sqlite("a.db")), options)(request)) satisfies Response;
}

export async function connecting(url: string | URL, headers: HeadersInit) {
  const options: ConnectOptions = { headers, fetch, timeoutMs: 1, signal };
  (await connect(url, options)) satisfies Log;
  await connect(url, { headers: () => headers });
  await connect(url, { headers: async () => ({ authorization: "a" }) });
}

export async function folding(series: AsyncIterable<{ value: number }>) {
  (await publishSeries(counts, [{ value: 1 }])) satisfies { appended: number; skipped: number };
  await publishSeries(counts, series, { partition: 0, onProgress: (stored) => stored + 1, signal });

  await using machine: StateMachine<string, number> = await stateMachine(counts, {
    initial: "",
    reduce: (state, event) => state + event.toFixed(),
    partition: 0,
    snapshot: { version: "1", codec: text },
  });
  (await machine.update((state) => [state.length], { signal })) satisfies string;
  await machine.update(async () => []);
  (await machine.current()) satisfies { state: string; position: number };

  const live: Live<ReadonlyMap<string, string>> = await table(names);
  const { subscribe, getSnapshot } = live;
  subscribe(() => getSnapshot().get("a"))();
  await Promise.all([live.close(), live.done]);
}

export async function working(remote: Log) {
  const recoveries: Recovery<number>[] = ["retry", "skip", "stop", { retryInMs: 1 }, { deadLetter: counts }];
  const options: JobOptions<number> = {
    group: "a",
    input: counts,
    stallMs: 1,
    onError: (_, record, attempt) => recoveries[record.value + attempt],
  };
  await using job: Job = await processor(log, {
    ...options,
    changelog: names,
    async handle(record, step: Step<string>) {
      step.store.set("a", step.store.get("a") ?? "");
      step.store.delete("a");
      step.emit(names, { value: record.value.toFixed() });
    },
  });
  await job.caughtUp({ signal });
  job.retryNow();
  const status: JobStatus = job.getSnapshot();
  status satisfies { pending: number; state: "idle" | "working" | "retrying" | "stopped" };
  status.lastError satisfies { message: string; at: number } | undefined;

  await processor<number, number>(log, { ...options, handle: ({ value }, { store }) => store.set("a", value) });
  await drain(log, {
    ...options,
    async send({ value }, { idempotencyKey, signal }) {
      new Request("/", { body: value.toFixed(), headers: { idempotencyKey }, signal });
    },
  });
  (await mirror(log, { group: "a", input: counts, to: names })) satisfies Job;
  await mirror(log, { group: "a", input: counts, to: () => remote.topic("a") });
}

export async function segments(file: Blob) {
  const stream: ReadableStream<Uint8Array> = exportSegment(counts, { partition: 0 });
  for (const segment of [stream, file, new Uint8Array()]) {
    const onProgress = (bytesRead: number) => void bytesRead;
    (await importSegment(counts, segment, { partition: 0, unfinished: "skip", onProgress })).records satisfies number;
  }
  await importSegment(counts, exportSegment(names), { unfinished: "fail" });
}
