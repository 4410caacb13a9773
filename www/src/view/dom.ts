import { BANK, VISITOR } from "../entry.ts";

const HUES = 4;

/** The element that the page's markup must have. */
export function find<E extends Element = HTMLElement>(selector: string, within: ParentNode = document): E {
  const found = within.querySelector<E>(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return found;
}

/** Strings among the children become text, never markup. */
export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Leaves equal text alone, which keeps a selection and spares a screen reader. */
export function setText(target: Element, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

/** The class that gives a writer its colour. */
export const hueOf = (by: string) =>
  by === BANK || by === VISITOR ? "hue-other" : `hue-${(by.charCodeAt(0) - 65) % HUES}`;

export const badge = (by: string) => element("span", `badge ${hueOf(by)}`, by);

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
