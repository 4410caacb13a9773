// Which values are stored as Blobs. Only Chromium gets any: it gives a deleted Blob's space back at once, and that of
// other values only much later.
//
// WebKit puts a Blob's file in place only after the commit, and never flushes it, so a crash could lose records that were
// acknowledged. Firefox keeps a deleted Blob's file until every Blob that was read from it has been garbage-collected.

import type { Put } from "../store.js";

export class BlobPolicy {
  /** Chromium is known by a feature that it alone has, since a WebKit may give Chrome's name as its user agent. */
  #isAllowed = "dataLoss" in (globalThis.IDBVersionChangeEvent?.prototype ?? {});

  appliesTo({ bulk }: Put): boolean {
    return this.#isAllowed && bulk;
  }

  /** The browser has refused a Blob, as a private window may. */
  giveUp(): void {
    this.#isAllowed = false;
  }
}
