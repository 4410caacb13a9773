// A process that writes to the file it is given until it is killed, and prints each write once it is acknowledged.

import { writeSync } from "node:fs";
import { openLog } from "fencelog";
import { sqlite } from "fencelog/node";
import { padded } from "../conformance/records.ts";
import { seeded } from "../support/random.ts";

const [path = "", life = ""] = process.argv.slice(2);
const random = seeded(Number(life));
const log = await openLog(sqlite(path));
const [events, copies] = [await log.topic("events"), await log.topic("copies")];

for (let count = 0; ; count++) {
  const value = `${life}.${count}`;
  // Some are large enough to be split over rows, and all of them soon fold the journal.
  const records = [padded(value, random.below(100) === 0 ? 1_500_000 : random.below(8000))];
  const [receipt] = await log.publishAll([
    { topic: events, records },
    { topic: copies, records: [{ value }] },
  ]);
  writeSync(1, `${receipt?.offset} ${value}\n`);
}
