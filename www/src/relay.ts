// A log in memory belongs to one thread. So that two workers can still race on it, the page opens a handle for each
// and lends it over a port: the worker makes every call and gets every answer, and the page only carries them.

import { type Refusal, refusalOf } from "./messages.ts";

/** Plain data, or an object that stays with the lender: its number and its plain fields. */
type Parcel = { data: unknown } | { lent: number; fields?: Record<string, unknown> };
type Call = { target: number; method: string; args: Parcel[] };
type Answer = { result: Parcel } | { refusal: Refusal };
type Methods = Record<string, (...args: unknown[]) => unknown>;

const isObject = (value: unknown): value is object => Object(value) === value;

/** Answers calls on `root`, and on the class instances that those calls return. */
export function lend(port: MessagePort, root: object): void {
  const lent = [root];

  function pack(value: unknown): Parcel {
    if (!isObject(value) || value.constructor === Object) return { data: value };
    const fields = Object.fromEntries(Object.entries(value).filter(([, field]) => !isObject(field)));
    return { lent: lent.push(value) - 1, fields };
  }

  port.onmessage = async ({ data: { target, method, args } }: MessageEvent<Call>) => {
    try {
      const values = args.map((parcel) => ("data" in parcel ? parcel.data : lent[parcel.lent]));
      port.postMessage({ result: pack(await (lent[target] as Methods)[method]?.(...values)) } satisfies Answer);
    } catch (error) {
      port.postMessage({ refusal: refusalOf(error) } satisfies Answer);
    }
  };
}

/** Stands in for the `root` that is lent on `port`. Await each call before making the next. */
export function borrow<Root>(port: MessagePort): Root {
  const numbers = new WeakMap<object, number>();

  function pack(value: unknown): Parcel {
    const lent = isObject(value) ? numbers.get(value) : undefined;
    return lent === undefined ? { data: value } : { lent };
  }

  function unpack(parcel: Parcel): unknown {
    if ("data" in parcel) return parcel.data;
    const standIn = new Proxy(parcel.fields ?? {}, {
      get: (fields, name: string) =>
        name in fields || name === "then"
          ? fields[name]
          : (...args: unknown[]) => call({ target: parcel.lent, method: name, args: args.map(pack) }),
    });
    numbers.set(standIn, parcel.lent);
    return standIn;
  }

  function call(message: Call): Promise<unknown> {
    return new Promise((resolve, reject) => {
      port.onmessage = ({ data }: MessageEvent<Answer>) =>
        "result" in data ? resolve(unpack(data.result)) : reject(Object.assign(new Error(), data.refusal));
      port.postMessage(message);
    });
  }

  return unpack({ lent: 0 }) as Root;
}
