// A really full origin. Only Chromium lets a test set the quota.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { MiB, range } from "../conformance/records.ts";
import type * as Script from "./scripts/quota.ts";
import { Site, type Tab } from "./site.ts";

const remedies: Record<string, (tab: Tab<typeof Script>) => Promise<void>> = {
  "a trim": (tab) => tab.trim(30),
  "a trim after a reload": async (tab) => {
    await tab.page.reload();
    await tab.open();
    await tab.trim(30);
  },
  "the commit that retention waits for": (tab) => tab.consume(30),
};

for (const [name, remedy] of Object.entries(remedies)) {
  describe("a full origin in chromium", () => {
    const site = new Site<typeof Script>("chromium", "quota.ts");

    test(`every waiter gets QUOTA_EXCEEDED, reads work, and ${name} recovers`, async (t) => {
      const tab = await site.tab();
      const session = await tab.page.createCDPSession();
      await session.send("Storage.overrideQuotaForOrigin", { origin: site.origin, quotaSize: 30 * MiB });
      await tab.open();
      const { count, codes } = await tab.fill();
      t.diagnostic(`full after ${count} records`);
      assert.deepEqual([...codes, ...(await tab.publishSeveral())], Array(8).fill("QUOTA_EXCEEDED"));
      assert.deepEqual(await tab.read(), range(0, count));

      await remedy(tab);
      const total = await tab.recover();
      assert.deepEqual([await tab.read(), await tab.verify()], [range(30, total), []]);
    });
  });
}
