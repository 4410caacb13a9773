import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { runPackaged } from "../command.ts";
import { cache } from "../paths.ts";
import { condaEnvironment, toolchain } from "./conda.ts";
import { compiledCrate } from "./crate.ts";
import { onPath, program, provide, type Tool, versionOf } from "./tool.ts";

export function provideChromium(): Promise<string> {
  return provideUnlessSet("FENCELOG_CHROMIUM", {
    name: "Chromium",
    candidates: () => [
      ...onPath("chromium", "google-chrome", "google-chrome-stable", "chromium-browser"),
      "/Applications/Chromium.app/Contents/MacOS/Chromium",
      "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ],
    installers: [],
    advice: "Install Chromium or Chrome (on Debian: `sudo apt-get install chromium chromium-driver`).",
  });
}

export function provideFirefox(): Promise<string> {
  const conda = condaEnvironment("conda-firefox", ["firefox"]);
  return provideUnlessSet("FENCELOG_FIREFOX", {
    name: "Firefox",
    candidates: () => [
      ...onPath("firefox", "firefox-esr"),
      "/Applications/Firefox.app/Contents/MacOS/firefox",
      conda.path(join("FirefoxApp", "firefox")),
    ],
    installers: [conda],
    advice: "Install Firefox (on Debian: `sudo apt-get install firefox-esr`).",
  });
}

/** A ChromeDriver drives only the Chromium of its own major version. */
export function provideChromedriver(chromium: string): Promise<string> {
  const [major] = versionOf(chromium).split(".");
  const folder = join(cache, `chromedriver-${major}`);
  const downloaded = () => (existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : []);
  const download = ["install", `chromedriver@${major}`, "--path", folder];
  return provideUnlessSet("FENCELOG_CHROMEDRIVER", {
    name: `ChromeDriver ${major}`,
    candidates: () => [
      ...onPath("chromedriver"),
      ...downloaded().map((entry) => program(entry.parentPath, "chromedriver")),
    ],
    accepts: (path) => versionOf(path).startsWith(`${major}.`),
    installers: [{ through: "node", install: () => runPackaged("@puppeteer/browsers", "browsers", download) }],
    advice: `Install the driver for ${chromium} (on Debian: \`sudo apt-get install chromium-driver\`).`,
  });
}

export function provideGeckodriver(): Promise<string> {
  const conda = condaEnvironment("conda-geckodriver", ["geckodriver"]);
  const crate = compiledCrate("geckodriver", "0.37.1");
  return provideUnlessSet("FENCELOG_GECKODRIVER", {
    name: "geckodriver",
    candidates: () => [...onPath("geckodriver"), toolchain.path("geckodriver"), conda.path("geckodriver"), crate.path],
    installers: [conda, crate],
    advice: "Install geckodriver (https://firefox-source-docs.mozilla.org/testing/geckodriver).",
  });
}

/** A path in the environment `variable` is the only one tried, so that a mistake in it is not papered over. */
function provideUnlessSet(variable: string, tool: Tool): Promise<string> {
  const chosen = process.env[variable];
  const runs = (path: string) => versionOf(path) !== "";
  return provide({
    accepts: runs,
    ...tool,
    ...(chosen
      ? { candidates: () => [chosen], installers: [], advice: `${variable} is ${chosen}, which does not run as that.` }
      : { advice: `${tool.advice}\nIf you have it already, set ${variable} to its path.` }),
  });
}
