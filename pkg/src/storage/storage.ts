import type { Adapter } from "./store.js";

// A registered symbol, so that a storage made by one copy of the package opens in another.
const ADAPTER = Symbol.for("fencelog.adapter");

/** Where a log is kept. Opaque: get one from `indexedDb` or `memory`. */
export class LogStorage {
  declare private readonly opaque: never;
  private constructor() {}
}

/** @internal */
export function storageOf(adapter: Adapter): LogStorage {
  return Object.create(LogStorage.prototype, { [ADAPTER]: { value: adapter } }) as LogStorage;
}

/** @internal */
export function adapterOf(storage: unknown): Adapter | undefined {
  return (storage as { [ADAPTER]?: Adapter } | null | undefined)?.[ADAPTER];
}
