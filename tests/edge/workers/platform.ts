// What the tests' Workers use of Cloudflare's runtime. Its full types clash with those of the DOM and of Node.

/// <reference path="../../../pkg/src/cloudflare/platform.d.ts" />

export interface Namespace {
  getByName(name: string): { fetch: typeof fetch };
}

export interface State {
  abort(): never;
  storage: {
    sql: { exec(statement: string): { toArray(): Record<string, unknown>[] } };
    getAlarm(): Promise<number | null>;
    deleteAll(): Promise<void>;
  };
}
