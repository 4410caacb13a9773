// A log that an earlier build wrote has to keep opening. A log in memory outlives no build, so it has no golden file.

import assert from "node:assert/strict";
import { test } from "node:test";
import { CONTENTS, load } from "./files.ts";
import { databaseIn } from "./storages/browser.ts";
import { objectRows } from "./storages/object.ts";
import { sqliteFile } from "./storages/sqlite.ts";

const media = {
  "Node's SQLite file": sqliteFile,
  "a Durable Object": objectRows,
  "IndexedDB in Chromium": databaseIn("chromium"),
  "IndexedDB in Firefox": databaseIn("firefox"),
};

for (const [name, { file, replay }] of Object.entries(media)) {
  test(`a log of format 1 in ${name} reads as it was written, and takes more writes`, async () => {
    assert.deepEqual(await replay(load(file)), load(CONTENTS).toString().trimEnd().split("\n"));
  });
}
