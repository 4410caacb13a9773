import assert from "node:assert/strict";
import { test } from "node:test";
import { memory, openLog } from "fencelog";
import { connect, serve } from "fencelog/http";
import { exportSegment, importSegment } from "fencelog/kafka";
import { listen } from "../support/listen.ts";

test("a topic on a server is exported and imported like a local one", async (t) => {
  await using served = await openLog(memory());
  const server = await listen(serve(served, { authorize: () => true }));
  await using log = await connect(server.url);
  t.after(() => server.close());

  const [source, copy] = [await log.topic("source"), await log.topic("copy")];
  const producer = await log.producer();
  await producer.transaction((tx) => tx.publish(source, { key: "k", value: "committed", timestamp: 5 }));
  const aborted = await producer.begin();
  await Promise.all([aborted.publish(source, { value: "aborted" }), aborted.abort()]);

  assert.deepEqual(await importSegment(copy, exportSegment(source)), { records: 1 });
  const [{ key, value, timestamp }] = await copy.read().toArray();
  assert.deepEqual([key, value, timestamp], ["k", "committed", 5]);
});
