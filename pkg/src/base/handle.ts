// Objects that the app is handed, and hands back.
//
// On the way, a framework may wrap one in a reactive proxy, through which private fields cannot be read. And it may come
// back to another copy of the package, where `instanceof` fails. So every such class calls `expose` in its constructor,
// and every argument goes through `unwrap`.

/** Raise the number when what `internal` or `http` uses of a handle changes, so that copies which differ refuse to mix. */
const keyOf = (kind: string) => (keys[kind] ??= Symbol.for(`fencelog.${kind}.1`));
/** Every publish looks one up. */
const keys: Record<string, symbol> = {};

/** Binds the methods and getters of `handle` to it and, given a `kind`, lets `unwrap` find it again. */
export function expose(handle: object, kind?: string): void {
  if (kind) hide(handle, keyOf(kind), handle);
  for (let owner = Object.getPrototypeOf(handle); Object.getPrototypeOf(owner); owner = Object.getPrototypeOf(owner)) {
    for (const key of Reflect.ownKeys(owner)) {
      if (key === "constructor" || Object.hasOwn(handle, key)) continue;
      const { get, value } = Object.getOwnPropertyDescriptor(owner, key) as PropertyDescriptor;
      // Not `bind`: `await using` in Node 24 refuses a bound function.
      const method = (...parameters: unknown[]) => value.apply(handle, parameters);
      const bound = get ? { get: () => get.call(handle) } : { value: method, writable: true };
      Object.defineProperty(handle, key, { ...bound, configurable: true });
    }
  }
}

/** The handle of this kind that `value` is, or is a proxy of. */
export function unwrap<T>(value: unknown, kind: string): T | undefined {
  return hidden(value, keyOf(kind));
}

/** Keeps `value` on `owner`, where spreading, comparing and JSON do not see it. */
export function hide(owner: object, key: symbol, value: unknown): void {
  // Configurable, or a proxy that wrapped the value on the way out would break an invariant and throw.
  Object.defineProperty(owner, key, { value, configurable: true });
}

/** What `hide` kept. Reading the descriptor gives the value itself, where reading the property would give a proxy. */
export function hidden<T>(owner: unknown, key: symbol): T | undefined {
  return Object.getOwnPropertyDescriptor(owner ?? {}, key)?.value;
}
