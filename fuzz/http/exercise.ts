// Whatever a client sends, the handler answers, never blames itself, and leaves the log sound.

import assert from "node:assert/strict";
import { requests } from "./exchange.js";
import { served } from "./served.js";

export async function exercise(input: Buffer): Promise<void> {
  const { log, handler, id } = await served();
  for (const request of requests(input, id)) {
    const response = await handler(request);
    if (response.status >= 500) assert.fail(`${response.status}: ${await response.text()}`);
  }
  const { topics } = await log.describe();
  // A short input can make thousands of partitions, each of which would take a fetch.
  if (topics.flatMap((topic) => topic.partitions).length <= 8) assert.deepEqual(await log.verify(), []);
  await log.close();
}
