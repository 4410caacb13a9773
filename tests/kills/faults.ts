import { BrowserArena } from "./arenas/browser.ts";
import { killNode } from "./arenas/node.ts";
import { dropConnections, fillChromium, fillFirefox, freezeTab, killBrowser } from "./arenas/tabs.ts";
import { killWorkerd } from "./arenas/workerd.ts";
import type { RealFault } from "./campaign.ts";
import type { Kind } from "./counts.ts";

export const FAULTS: Record<Kind, RealFault> = {
  node: { name: "SIGKILL of Node", open: killNode },
  workerd: { name: "SIGKILL of workerd", open: killWorkerd },
  chromium: { name: "SIGKILL of Chromium", open: () => BrowserArena.open("chromium", killBrowser) },
  firefox: { name: "SIGKILL of Firefox", open: () => BrowserArena.open("firefox", killBrowser) },
  freeze: { name: "a frozen tab", open: () => BrowserArena.open("chromium", freezeTab) },
  drop: { name: "a dropped database connection", open: () => BrowserArena.open("chromium", dropConnections) },
  "chromium-quota": { name: "a full origin in Chromium", open: () => BrowserArena.open("chromium", fillChromium) },
  "firefox-quota": {
    name: "a full origin in Firefox",
    open: () => BrowserArena.open("firefox", fillFirefox),
    perLog: 1,
  },
};
