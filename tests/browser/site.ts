// One origin in one browser, with tabs that run the modules in scripts/ against the built package.

import { after, before } from "node:test";
import type { Browser, Page } from "puppeteer-core";
import { type BrowserName, type Listening, launch, serveFiles } from "../support/browser.ts";

export const BROWSERS = ["chromium", "firefox"] as const;

const IMPORTS = {
  chai: "/chai.js",
  fencelog: "/dist/index.js",
  ...Object.fromEntries(
    ["streams", "http", "kafka", "backup", "inspect", "sync", "testing", "durable-streams"].map((entry) => [
      `fencelog/${entry}`,
      `/dist/${entry}.js`,
    ]),
  ),
};

/** An empty page that can import the built package and the modules under tests/. */
export const ROUTES = {
  "/": {
    type: "text/html",
    body: `<!doctype html><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`,
  },
  "/chai.js": new URL(import.meta.resolve("chai")),
  "/dist/": new URL("../../pkg/dist/", import.meta.url),
  "/tests/": new URL("../", import.meta.url),
};

/** The exports of a module in a tab. Arguments and results cross as JSON. */
export type Remote<Script> = {
  [Name in keyof Script]: Script[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

export type Tab<Script> = Remote<Script> & { readonly page: Page };

/** Firefox reports a connection that failed as an error of the page's, though no script has thrown. */
const FAILED_CONNECTION =
  /establish a connection to the server at|CORS request did not succeed|was interrupted while the page was loading/;

export class Site<Script> {
  readonly #name: BrowserName;
  readonly #script: string;
  readonly #uncaught: unknown[] = [];
  #server!: Listening;
  #browser!: Browser;
  #pages: Page[] = [];

  /** Starts before the tests of the enclosing `describe` and stops after them. An uncaught error in a tab fails it. */
  constructor(name: BrowserName, script: string, options: { profile?: string } = {}) {
    this.#name = name;
    this.#script = `/tests/browser/scripts/${script}`;
    before(async () => {
      this.#server = await serveFiles(ROUTES);
      this.#browser = await launch(name, options);
    });
    after(async () => {
      await this.#browser?.close();
      await this.#server?.close();
      if (this.#uncaught.length > 0) throw new AggregateError(this.#uncaught, this.#uncaught.join("\n"));
    });
  }

  get origin(): string {
    return this.#server.url;
  }

  async tab(): Promise<Tab<Script>> {
    const page = await this.#browser.newPage();
    this.#pages.push(page);
    page.on("pageerror", (error) => FAILED_CONNECTION.test(String(error)) || this.#uncaught.push(error));
    await page.goto(this.origin);
    const call =
      (name: string) =>
      (...args: unknown[]) =>
        page.evaluate(async (script, name, args) => (await import(script))[name](...args), this.#script, name, args);
    const names = await page.evaluate(async (script) => Object.keys(await import(script)), this.#script);
    return { ...Object.fromEntries(names.map((name) => [name, call(name)])), page } as Tab<Script>;
  }

  async tabs(count: number): Promise<Tab<Script>[]> {
    const tabs: Tab<Script>[] = [];
    while (tabs.length < count) tabs.push(await this.tab());
    return tabs;
  }

  async closeTabs(): Promise<void> {
    for (const page of this.#pages.splice(0)) if (!page.isClosed()) await page.close();
  }

  /** Quits the browser and starts it again on `profile`. */
  async restart(profile: string): Promise<void> {
    this.#pages = [];
    await this.#browser.close();
    this.#browser = await launch(this.#name, { profile });
  }
}
