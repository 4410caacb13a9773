// Changing the bytes of JSON mostly breaks its syntax. A mask has a byte for each value in it, and changing that byte
// puts another value in its place, so the fuzzer gets past the parser and to the checks behind it.

const KEEP = ".";
const NUMBERS = [0, 1, 2, 3, -1, 0.5, 1024, 1025, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 2 ** 53 - 1, 2 ** 53, 1e308];
const TEXTS = ["", "0", "t", "locked", "close", "session", "__proto__", "toString", "\0", "\ud800", "é".repeat(125)];
const EMPTIES = [undefined, null, true, false, [], [null], [[]], {}];
const OBJECTS: object[] = [{ length: 1 }, { toString: 1 }, { timestamp: 1 }];

const CHANGES: ((value: unknown) => unknown)[] = [
  ...[...NUMBERS, ...TEXTS, ...EMPTIES, ...OBJECTS].map((other) => () => other),
  (value) => [value],
  (value) => (Array.isArray(value) ? [...value, ...value] : String(JSON.stringify(value))),
  (value) => ({ ...Object(value), extra: 1 }),
  (value) => (typeof value === "number" ? value + 1 : Object.values(value ?? {})[0]),
];

export function blankMask(json: string): string {
  let count = 0;
  JSON.parse(json, (_, value) => {
    count++;
    return value;
  });
  return KEEP.repeat(count);
}

export function masked(json: string, mask: string): string {
  if (mask === KEEP.repeat(mask.length)) return json;
  let at = 0;
  const change = (_: string, value: unknown) => {
    const letter = mask[at++] ?? KEEP;
    return letter === KEEP ? value : CHANGES[letter.charCodeAt(0) % CHANGES.length]?.(value);
  };
  try {
    return Buffer.from(JSON.stringify(JSON.parse(json, change)) ?? "").toString("latin1");
  } catch {
    return json;
  }
}
