// The options that every kind of handler has: that of a log, of a space and of Durable Streams.

import type { LogEvent } from "../../api/event.js";
import type { LogRecord } from "../../api/topic.js";
import * as check from "../../base/check.js";
import { checkOrigin } from "./cors.js";

export interface HandlerOptions {
  /** The origins that CORS allows, such as "https://app.example.com", or "*" for any. Default: none. */
  origins?: string[] | undefined;
  /**
   * Sees each write of a client's before it is stored, and may see one more than once. A refusal or a throw fails that
   * call alone. Headers that it returns are set on every record, over the client's.
   */
  accept?: Accept | undefined;
  limits?: Limits | undefined;
  /** Hears of each request that fails through no fault of the client's. Default: errors go to the console. */
  onEvent?: ((event: LogEvent) => void) | undefined;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function that only checks has no return statement
export type Accept = (request: Request, write: IncomingWrite) => Stamp | void | Promise<Stamp | void>;

/** What one call of a client's writes to one partition. */
export interface IncomingWrite {
  topic: string;
  /** `value` is parsed as JSON when it is first read. Changing a record changes nothing that is stored. */
  records: Pick<LogRecord<unknown>, "key" | "value" | "headers" | "raw">[];
  /** Ends the call with REJECTED. `index` names the record at fault, and `details` is up to 4 KiB of JSON. */
  reject(message: string, options?: { index?: number | undefined; details?: unknown }): never;
}

export interface Stamp {
  headers: Record<string, string>;
}

export interface Limits {
  /** The bytes of bodies that are held at once. Others wait their turn, or are told to retry. Default: 8 MiB. */
  inFlightBytes?: number | undefined;
  /** Once the log's records take more than this before compression, publishes get QUOTA_EXCEEDED. Default: none. */
  storedBytes?: number | undefined;
  /** A client that asks for a longer timeout gets this one. Default: none. */
  transactionTimeoutMs?: number | undefined;
}

const LIMITS = { inFlightBytes: check.positive, storedBytes: check.amount, transactionTimeoutMs: check.positive };

/** @internal */
export const HANDLER_OPTIONS = {
  origins: /* @__PURE__ */ check.listOf(checkOrigin),
  accept: check.callable<Accept>,
  limits: (value: unknown, name: string): Limits => check.options(value, name, LIMITS),
  onEvent: check.callable<(event: LogEvent) => void>,
};
