// What can befall two tabs that write to one log. Only Chromium lets a test freeze one or drop its connection.

import { KiB } from "../../conformance/records.ts";
import type { Witness } from "../witness.ts";
import { type BrowserArena, call, type Fault, type Victim } from "./browser.ts";

export const killBrowser: Fault = async (arena, witness) => {
  const victims = await twoTabs(arena, witness);
  await victims[1].life.midWrite();
  await arena.kill();
  return isAnyCommitting(victims);
};

export const freezeTab: Fault = async (arena, witness) => {
  const victims = await twoTabs(arena, witness);
  const [frozen, other] = victims;
  const session = await frozen.page.createCDPSession();
  await frozen.life.midWrite();
  await session.send("Page.setWebLifecycleState", { state: "frozen" });
  await other.life.until("ok", 20);
  const { isCommitting } = frozen.life;
  await session.send("Page.setWebLifecycleState", { state: "active" });
  await recover(victims);
  return isCommitting;
};

/** The browser closes the origin's databases under the tabs, and aborts whatever they were doing. */
export const dropConnections: Fault = async (arena, witness) => {
  const victims = await twoTabs(arena, witness);
  const internals = await arena.page("chrome://indexeddb-internals");
  const button = await internals.waitForSelector(">>> .force-close");
  await victims[1].life.midWrite();
  const isCommitting = isAnyCommitting(victims);
  await button?.evaluate((element) => (element as HTMLElement).click());
  for (const { page } of victims) await page.waitForFunction("globalThis.wasDropped", { polling: 10 });
  await internals.close();
  await recover(victims);
  return isCommitting;
};

export const fillChromium: Fault = async (arena, witness) => {
  // Chromium goes on using the room that it has been granted once, for as long as it runs.
  await arena.quit();
  const { origin } = arena;
  const session = await (await arena.page()).createCDPSession();
  const { usage } = await session.send("Storage.getUsageAndQuota", { origin });
  const quotaSize = usage + (1000 + witness.random.below(2000)) * KiB;
  await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize });
  const victim = await arena.victim(witness.life());
  await victim.life.until("QUOTA_EXCEEDED", 10);
  await session.send("Storage.overrideQuotaForOrigin", { origin });
  await recover([victim]);
  // A quota is only ever enforced on a commit.
  return true;
};

/** Firefox reads its limit only as it starts. It gives an origin a fifth of that, but at least 10 MiB. */
export const fillFirefox: Fault = async (arena, witness) => {
  const limit = (kibibytes: number) => arena.prefer("dom.quotaManager.temporaryStorage.fixedLimit", kibibytes);
  await limit(32 * KiB);
  await call(await arena.page(), "ballast", (6500 + witness.random.below(2000)) * KiB);
  const victim = await arena.victim(witness.life());
  await victim.life.until("QUOTA_EXCEEDED", 10);
  await victim.stop();
  await limit(-1);
  return true;
};

async function twoTabs(arena: BrowserArena, witness: Witness): Promise<Victim[]> {
  return [await arena.victim(witness.life(0)), await arena.victim(witness.life(1))];
}

function isAnyCommitting(victims: Victim[]): boolean {
  return victims.some(({ life }) => life.isCommitting);
}

/** Each tab has to get writes through again, on the handle that it has. */
async function recover(victims: Victim[]): Promise<void> {
  await Promise.all(victims.map(({ life }) => life.until("ok", 5)));
  for (const victim of victims) await victim.stop();
}
