// The app reads and writes only the log in this browser. Two mirrors keep that in step with the server's.

import { openLog } from "fencelog";
import { connect } from "fencelog/http";
import { mirror, table } from "fencelog/streams";

const log = await openLog("notes");
const outbox = await log.topic<string>("outbox");
const copy = await log.topic<string>("copy");

export const addNote = (text: string) => outbox.publish({ key: crypto.randomUUID(), value: text });

/** What was written on this device, and what the server is known to have, by id. */
export const written = await table<string>(outbox);
export const synced = await table<string>(copy);

// Up. `to` is a function, so the job starts even if the server is out of reach, and tries it until it answers.
export const upload = await mirror(log, {
  group: "upload",
  input: outbox,
  to: async () => (await connect("/log", { timeoutMs: 3000 })).topic("notes"),
});

// Down. Nothing waits for this, so it can take as long as the network does.
connect("/log", { timeoutMs: Number.POSITIVE_INFINITY }).then(async (server) =>
  mirror(server, { group: "download", input: await server.topic("notes"), to: copy }),
);
