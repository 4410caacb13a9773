import { bytes, openLog } from "fencelog";
import * as Y from "yjs";
import { persist } from "./persistence.ts";

const log = await openLog("documents");
const updates = await log.topic<Uint8Array>("shopping", { codec: bytes });
const doc = new Y.Doc();
const items = doc.getArray<string>("items");

const form = document.querySelector("form") as HTMLFormElement;
const list = document.querySelector("ol") as Element;
const status = document.querySelector("[role=status]") as Element;
const show = (text: string) => status.replaceChildren(text);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  items.push([String(new FormData(form).get("item"))]);
  form.reset();
});
items.observe(() => {
  list.replaceChildren(...items.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
});

show("Nothing stored yet.");
persist(doc, updates, (records) => show(`Records in the log: ${records}`)).catch((error) => {
  show(`Changes are no longer saved. ${error.message}`);
});
