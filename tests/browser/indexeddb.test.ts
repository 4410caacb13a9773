import { afterEach, describe, test } from "node:test";
import * as Script from "./scripts/indexeddb.ts";
import { BROWSERS, Site } from "./site.ts";

for (const browser of BROWSERS) {
  describe(`the database in ${browser}`, () => {
    const site = new Site<typeof Script>(browser, "indexeddb.ts");
    afterEach(() => site.closeTabs());
    for (const name of Object.keys(Script.cases)) {
      test(name, { timeout: 120_000 }, async () => (await site.tab()).run(name));
    }
  });
}
