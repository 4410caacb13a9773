// The data that every contender stores, and the check of what it gives back.

import { seeded } from "../tests/support/random.ts";
import { nestedValue } from "./nested.ts";

export const BATCH = 1000;
/** Of a flat value. */
export const VALUE_BYTES = 100;

export interface Value {
  id: number;
  user: string;
  amount: number;
  note: string;
  /** Only in a nested value. */
  items?: { sku: string }[];
}

export type Kind = "flat" | "nested";

const random = seeded(1);
const LETTERS = "abcdefghijklmnopqrstuvwxyz ";

/** Takes exactly `VALUE_BYTES` as JSON. The note is random, so that no store gains from compressing it. */
function flatValue(id: number): Value {
  const value = { id, user: `user-${random.below(10_000)}`, amount: random.below(100_000) / 100, note: "" };
  const letters = Array.from({ length: VALUE_BYTES - JSON.stringify(value).length }, () => LETTERS[random.below(27)]);
  return { ...value, note: letters.join("") };
}

/** Made once and used in rotation, so that making values is no part of any time. */
const pools: Partial<Record<Kind, Value[]>> = {};
let pool: Value[];
/** The kind that all the functions here give and expect. */
export let kind: Kind;

export function chooseValues(wanted: Kind): void {
  pools[wanted] ??= Array.from({ length: 10 * BATCH }, (_, id) => (wanted === "flat" ? flatValue : nestedValue)(id));
  [kind, pool] = [wanted, pools[wanted]];
}
chooseValues("flat");

/** The bytes of the first `count` values as JSON. */
export function jsonBytes(count: number): number {
  return new Blob(Array.from({ length: count }, (_, index) => JSON.stringify(valueAt(index)))).size;
}

export function valueAt(index: number): Value {
  return pool[index % pool.length];
}

/** The values from `index * BATCH` on. */
export function batchAt(index: number): Value[] {
  const start = (index * BATCH) % pool.length;
  return pool.slice(start, start + BATCH);
}

export function recordsAt(index: number): { value: Value }[] {
  return batchAt(index).map((value) => ({ value }));
}

export const keyOf = (index: number) => `order-${index}`;

/** As `recordsAt`, each with a key of its own. */
export function keyedAt(index: number): { key: string; value: Value }[] {
  return batchAt(index).map((value, at) => ({ key: keyOf(index * BATCH + at), value }));
}

/** Takes the next value that was read, and checks fields at each of its depths. */
export class Audit {
  #seen = 0;

  see({ id, user, amount, note, items }: Value): void {
    const wanted = valueAt(this.#seen++);
    const isSame = id === wanted.id && amount === wanted.amount && user.length === wanted.user.length;
    if (!isSame || note !== wanted.note || items?.[0].sku !== wanted.items?.[0].sku) {
      throw new Error(`Value ${this.#seen - 1} came back wrong`);
    }
  }

  /** Throws unless exactly `count` values were read. */
  expect(count: number): void {
    if (this.#seen !== count) throw new Error(`${this.#seen} values came back, not ${count}`);
  }
}

export function audit(values: Iterable<Value>, count: number): void {
  const check = new Audit();
  for (const value of values) check.see(value);
  check.expect(count);
}

/** Milliseconds for each of `count` units, when `work` does them all. */
export async function timed(count: number, work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / count;
}

/** Milliseconds for each of `count` steps, one after another. */
export function timedEach(count: number, step: (index: number) => unknown): Promise<number> {
  return timed(count, async () => {
    for (let index = 0; index < count; index++) await step(index);
  });
}
