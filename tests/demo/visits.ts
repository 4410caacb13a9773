import assert from "node:assert/strict";
import { after, afterEach, before, beforeEach } from "node:test";
import type { Browser, BrowserContext, Page } from "puppeteer-core";
import { type BrowserName, launch } from "../support/browser.ts";
import { Demo } from "./demo.ts";
import { type Site, serveSite } from "./site.ts";

/**
 * Visits to the built page. Each test of the enclosing `describe` has storage of its own, and fails on an uncaught
 * error, a failed request or a request to another origin.
 */
export class Visits {
  #site!: Site;
  #browser!: Browser;
  #context!: BrowserContext;
  readonly #problems: string[] = [];

  constructor(name: BrowserName) {
    before(async () => {
      [this.#site, this.#browser] = await Promise.all([serveSite(), launch(name)]);
    });
    beforeEach(async () => {
      this.#context = await this.#browser.createBrowserContext();
    });
    afterEach(async () => {
      await this.#context.close();
      assert.deepEqual(this.#problems.splice(0), []);
    });
    after(async () => {
      await this.#browser?.close();
      await this.#site?.close();
    });
  }

  get url(): string {
    return this.#site.url;
  }

  async blank(origin = new URL(this.url).origin): Promise<Page> {
    const page = await this.#context.newPage();
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => this.#problems.push(String(error)));
    page.on("response", (response) => response.status() >= 400 && this.#problems.push(`Missing: ${response.url()}`));
    page.on("request", (request) => {
      const url = request.url();
      if (!url.startsWith("data:") && new URL(url).origin !== origin) this.#problems.push(url);
    });
    await page.setViewport({ width: 1360, height: 900 });
    return page;
  }

  /** Opens an address relative to the page's, at top speed. */
  async open(address: string): Promise<Demo> {
    const { origin, href } = new URL(address, this.url);
    const demo = new Demo(await this.blank(origin));
    await demo.page.goto(href);
    await demo.ready();
    await demo.hurry();
    return demo;
  }
}
