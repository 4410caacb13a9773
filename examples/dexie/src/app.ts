import { liveQuery } from "dexie";
import { openLog } from "fencelog";
import { db, project, type Sale } from "./projection.ts";

const log = await openLog("shop");
const sales = await log.topic<Sale>("sales");
project(sales);

for (const button of document.querySelectorAll("button")) {
  button.addEventListener("click", () => sales.publish({ value: { product: button.value } }));
}

const status = document.querySelector("[role=status]") as Element;
liveQuery(() => db.totals.toArray()).subscribe((totals) => {
  status.textContent = totals.map(({ product, sold }) => `${product}: ${sold}`).join(", ") || "Nothing sold yet.";
});
