// Keeps a Yjs document in a topic, one update to a record. Now and then a snapshot replaces the updates before it.

import { LogError, type Topic } from "fencelog";
import * as Y from "yjs";

const UPDATES_PER_SNAPSHOT = 20;

type Updates = Topic<Uint8Array>;

const hasCode = (error: unknown, code: string) => error instanceof LogError && error.code === code;

/** Loads `doc`, stores its changes and applies those of other tabs, until the log closes or a call on it fails. */
export function persist(doc: Y.Doc, updates: Updates, onStored: (records: number) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    doc.on("update", (value, origin) => {
      if (origin !== updates) updates.publish({ value }).catch(reject);
    });
    follow(doc, updates, onStored).then(resolve, reject);
  });
}

async function follow(doc: Y.Doc, updates: Updates, onStored: (records: number) => void): Promise<void> {
  const reader = updates.read({ follow: true });
  try {
    for await (const records of reader.batches()) {
      doc.transact(() => {
        for (const { value } of records) Y.applyUpdate(doc, value);
      }, updates);
      const { start, end } = await updates.offsets();
      onStored(end - start);
      if (reader.position - start > UPDATES_PER_SNAPSHOT) await snapshot(doc, updates, reader.position);
    }
  } catch (error) {
    if (!hasCode(error, "OFFSET_OUT_OF_RANGE")) throw error;
    // Another tab's snapshot has replaced updates that this one had not read, and holds all that they did.
    await follow(doc, updates, onStored);
  }
}

/** `doc` has every update below `position`. The snapshot and the trim are one write, so no crash can part them. */
async function snapshot(doc: Y.Doc, updates: Updates, position: number): Promise<void> {
  const options = { expectedOffset: position, trimBefore: position };
  await updates.publish({ value: Y.encodeStateAsUpdate(doc) }, options).catch((error) => {
    // Another record came first, perhaps another tab's snapshot. Reading it brings this code here again if need be.
    if (!hasCode(error, "OFFSET_MISMATCH")) throw error;
  });
}
