// The helpers over HTTP, for a client that is allowed no more than its work takes.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { memory, openLog } from "fencelog";
import { type Access, connect, serve } from "fencelog/http";
import { drain, mirror, stateMachine } from "fencelog/streams";
import { refused } from "../conformance/assert.ts";
import { numbered, range, values } from "../conformance/records.ts";

/** A log with 150 records in "events", and a client of it that may do only what `allowed` lists. */
async function clientWith(t: TestContext, ...allowed: Access[]) {
  const server = await openLog(memory());
  await (await server.topic("events")).publish(numbered(0, 150));
  const list = allowed.map((access) => Object.values(access).sort().join());
  const handler = serve(server, { authorize: (_, access) => list.includes(Object.values(access).sort().join()) });
  const log = await connect("http://localhost/", { fetch: (url, init) => handler(new Request(url, init)) });
  t.after(() => log.close().then(() => server.close()));
  return { server, log, topic: await log.topic<number>("events") };
}

const READ = { action: "read", topic: "events" } as const;
const WRITE = { action: "write", topic: "events" } as const;

test("a drain that may not keep its status works, and shows its own failures", async (t) => {
  const { log, topic } = await clientWith(t, READ, { action: "consume", group: "send" });
  const sent: number[] = [];
  const job = await drain(log, {
    group: "send",
    input: topic,
    send: ({ value }) => (value === 7 ? Promise.reject(new Error("refused")) : sent.push(value)),
    onError: () => "skip",
  });
  await job.caughtUp();
  assert.deepEqual([sent.length, job.getSnapshot().lastError?.message], [149, "refused"]);
  await refused(drain(log, { group: "other", input: topic, send() {} }), "UNAUTHORIZED");
});

test("a state machine that may not keep snapshots replays its events", async (t) => {
  const { topic } = await clientWith(t, READ, WRITE);
  const machine = await stateMachine(topic, { initial: 0, reduce: (count) => count + 1, snapshot: { version: "1" } });
  assert.equal(await machine.update(() => [0]), 151);
  await refused(machine.save(), "UNAUTHORIZED");
});

test("a mirror needs only to read its source and to write its target", async (t) => {
  const [source, target] = [await clientWith(t, READ), await clientWith(t, WRITE)];
  await (await mirror(source.log, { group: "copy", input: source.topic, to: target.topic })).caughtUp();
  assert.deepEqual(await values(await target.server.topic("events"), { from: 150 }), range(0, 150));
  await refused(
    (await mirror(target.server, { group: "back", input: await target.server.topic("events"), to: source.topic })).done,
    "UNAUTHORIZED",
  );
});
