// Runs beside an example, in the browser or in Node.

/** Imports the example at `url` and returns what it printed, by line. What one line prints is joined by commas. */
export async function printedBy(url: string): Promise<Record<number, string>> {
  const printed: Record<number, string> = {};
  const printAt =
    (line: number) =>
    (...values: unknown[]) => {
      const text = values.map((value) => (typeof value === "string" ? value : literal(value))).join(" ");
      printed[line] = line in printed ? `${printed[line]}, ${text}` : text;
    };
  Object.assign(globalThis, { printAt });
  await import(url);
  return printed;
}

/** `value` as the manual would write it in code. Consoles differ, so none of them is the standard. */
function literal(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  if (Array.isArray(value) || value instanceof Uint8Array) return `[${Array.from(value, literal).join(", ")}]`;
  const fields = Object.entries(value).map(([key, field]) => `${key}: ${literal(field)}`);
  return fields.length > 0 ? `{ ${fields.join(", ")} }` : "{}";
}
