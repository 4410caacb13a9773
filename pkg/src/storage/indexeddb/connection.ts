// One handle's connection: it reopens when dropped, steps aside while the page is frozen, and passes news between tabs.

import { LogError } from "../../error.js";
import { isSetback, Setback } from "../../setback.js";
import type { News, Program, Store } from "../store.js";
import { openDatabase, STORE, unavailable } from "./database.js";
import { type Abilities, Attempt } from "./transaction.js";

export class Connection implements Store {
  readonly lossy = true;
  readonly needsReserve = true;
  readonly relaxed: boolean;
  readonly locks = globalThis.navigator?.locks;
  readonly #name: string;
  readonly #listener: (news: News) => void;
  readonly #abilities: Abilities = { blobs: true };
  readonly #closed = new AbortController();
  #channel: BroadcastChannel | undefined;
  #database: IDBDatabase | undefined;
  /** Once the database has been seen, finding it missing means that it was deleted. */
  #hasOpened = false;
  #attempt: Attempt | undefined;
  #thawed: Promise<unknown> | undefined;

  constructor(name: string, relaxed: boolean, listener: (news: News) => void) {
    this.#name = name;
    this.relaxed = relaxed;
    this.#listener = listener;
  }

  async transact(mode: "read" | "write", program: Program): Promise<void> {
    while (this.#thawed || !this.#database) await (this.#thawed ?? this.#open());
    try {
      this.#attempt = new Attempt(this.#begin(this.#database, mode), program, this.#abilities);
      await this.#attempt.done;
    } catch (error) {
      if (isSetback(error)) this.#disconnect();
      throw error;
    } finally {
      this.#attempt = undefined;
    }
  }

  announce({ urgent }: News): void {
    this.#channel?.postMessage(urgent);
  }

  close(): void {
    this.#closed.abort();
    this.#channel?.close();
    this.#channel = undefined;
    this.#disconnect();
  }

  #begin(database: IDBDatabase, mode: "read" | "write"): IDBObjectStore {
    try {
      const options = { durability: this.relaxed ? "relaxed" : "strict" } as const;
      return database.transaction(STORE, mode === "read" ? "readonly" : "readwrite", options).objectStore(STORE);
    } catch (cause) {
      throw new Setback(unavailable(cause), false);
    }
  }

  async #open(): Promise<void> {
    const database = await openDatabase(this.#name, !this.#hasOpened);
    if (!database) {
      throw new LogError("LOG_RESET", "The log was deleted while this handle was open. Call openLog() to start anew.");
    }
    database.onversionchange = database.onclose = () => {
      database.close();
      if (this.#database === database) this.#database = undefined;
      this.#listener({ urgent: true });
    };
    this.#database = database;
    if (!this.#hasOpened) this.#listen();
    this.#hasOpened = true;
  }

  #disconnect(): void {
    this.#database?.close();
    this.#database = undefined;
  }

  #listen(): void {
    if (typeof BroadcastChannel === "function") {
      this.#channel = new BroadcastChannel(`fencelog ${this.#name}`);
      this.#channel.onmessage = ({ data }) => this.#listener({ urgent: data === true });
    }
    const page = globalThis.document;
    const { signal } = this.#closed;
    // A tab that is frozen inside a transaction, even one that only reads, would block the others for a minute.
    const freeze = () => {
      this.#attempt?.interrupt();
      this.#thawed ??= new Promise((thaw) => page.addEventListener("resume", thaw, { once: true })).then(() => {
        this.#thawed = undefined;
        this.#listener({ urgent: true });
      });
    };
    page?.addEventListener("freeze", freeze, { signal });
    // A hidden tab may have missed news.
    page?.addEventListener("visibilitychange", () => page.hidden || this.#listener({ urgent: true }), { signal });
  }
}
