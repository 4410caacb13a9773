// Totals by product, in Dexie. The offset is stored in the same Dexie transaction as the totals, so each sale counts
// once however many tabs run this and whenever they die.

import { Dexie, type Table } from "dexie";
import type { Topic } from "fencelog";

export interface Sale {
  product: string;
}

export const db = new Dexie("totals") as Dexie & {
  totals: Table<{ product: string; sold: number }, string>;
  /** By the topic's id, which is new if the log is ever cleared. Then the offsets start again, and so does this. */
  cursors: Table<{ topic: string; next: number }, string>;
};
db.version(1).stores({ totals: "product", cursors: "topic" });

const positionIn = async (sales: Topic<Sale>) => (await db.cursors.get(sales.id))?.next ?? 0;

/** Keeps the totals current until the log closes. */
export async function project(sales: Topic<Sale>): Promise<void> {
  for await (const records of sales.read({ from: await positionIn(sales), follow: true }).batches()) {
    await db.transaction("rw", db.totals, db.cursors, async () => {
      // Another tab may have got here first.
      const next = await positionIn(sales);
      for (const { offset, value } of records.filter(({ offset }) => offset >= next)) {
        const sold = (await db.totals.get(value.product))?.sold ?? 0;
        await db.totals.put({ product: value.product, sold: sold + 1 });
        await db.cursors.put({ topic: sales.id, next: offset + 1 });
      }
    });
  }
}
