import type { Report } from "../messages.ts";
import { badge, element, find } from "./dom.ts";
import { sentence, toneOf } from "./wording.ts";

const KEPT = 40;

/** Adds a report to the list of what has happened in this tab, newest first. */
export function addToFeed(by: string, report: Report): void {
  const text = sentence(report);
  if (!text || report.type === "attempt" || report.type === "watching") return;
  const code = report.type === "outcome" && report.outcome.refusal?.code;
  const item = element(
    "li",
    "",
    badge(by),
    element("span", "", text, ...(code ? [" ", element("code", "", code)] : [])),
  );
  item.dataset.tone = toneOf(report);
  const feed = find("#feed");
  feed.prepend(item);
  feed.children[KEPT]?.remove();
}

export function clearFeed(): void {
  find("#feed").replaceChildren();
}
