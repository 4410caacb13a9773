// Reads as IndexedDB requests. They use callbacks, since a transaction ends as soon as nothing of it is pending.

import type { Read, Row } from "../store.js";

export function rangeOf(from: string, to: string): IDBKeyRange {
  return IDBKeyRange.bound(from, to, false, true);
}

/** Calls `answer` with the rows of each read. A failure aborts the transaction instead. */
export function readAll(store: IDBObjectStore, reads: Read[], answer: (rows: Row[][]) => void): void {
  const answers: Row[][] = reads.map(() => []);
  let pending = 0;
  for (const [index, read] of reads.entries()) {
    if (read.from >= read.to) continue;
    pending++;
    readOne(store, read, (rows) => {
      answers[index] = rows;
      if (--pending === 0) answer(answers);
    });
  }
  if (pending === 0) answer(answers);
}

function readOne(store: IDBObjectStore, read: Read, answer: (rows: Row[]) => void): void {
  const request = store[read.keys ? "getAllKeys" : "getAll"](rangeOf(read.from, read.to), read.limit);
  request.onsuccess = () => answer(request.result as Row[]);
  request.onerror = (event) => {
    // Chromium keeps a large value in a file, and says this when the file is gone for good.
    if (request.error?.name !== "NotReadableError") return;
    event.preventDefault();
    if (read.keys || read.limit === 1) answer([new Uint8Array()]);
    else readEach(store, read, answer);
  };
}

/** Takes the values one at a time, so that a lost one does not hide its neighbours. */
function readEach(store: IDBObjectStore, read: Read, answer: (rows: Row[]) => void): void {
  readOne(store, { ...read, keys: true }, (keys) => {
    const reads = keys.map((key) => ({ from: `${key}`, to: `${key}\0`, limit: 1, keys: false }));
    readAll(store, reads, (rows) => answer(rows.flat()));
  });
}
