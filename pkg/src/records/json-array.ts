// Small JSON objects, parsed as one array. That takes half as long as parsing each, since they share their shapes.
//
// Stored bytes may be anything, so no value may be able to run into the next. One that did would have the separator
// inside it: a line feed and a comma, and then the brace with which every value starts. A string cannot hold the line
// feed, and an object needs a name after a comma. So only an array can take it in, and where the values have none, one
// that passed for two would show in the count.
//
// Where they have arrays, a random number follows each value. It is drawn after they were written, so none can supply it:
// if every second item is that number, each value has ended where it should.

import { randomId } from "../base/random.js";
import { decodeStrictly } from "./utf8.js";

const [BRACE, OPEN, CLOSE] = [0x7b, 0x5b, 0x5d];
const ARRAY_BYTES = 64 << 10;
/** A longer value gains nothing. */
const VALUE_BYTES = 1 << 10;
/** The most that a separator takes: a line feed, two commas and a number of nine digits. */
const SEPARATOR_BYTES = 12;

let scratch: DataView<ArrayBuffer> | undefined;

export class JsonArray {
  readonly #source: DataView;
  /** The start and the length of each value. */
  readonly #spans: number[] = [];
  #bytes = 0;

  /** `source` has to go on for three bytes after each value, which is copied a word at a time. */
  constructor(source: DataView) {
    this.#source = source;
  }

  /** Returns false, and adds nothing, if the value is not a small object or there is no room. */
  add(start: number, length: number): boolean {
    const isSmallObject = length > 0 && length <= VALUE_BYTES && this.#source.getUint8(start) === BRACE;
    if (!isSmallObject || this.#bytes > ARRAY_BYTES) return false;
    this.#spans.push(start, length);
    this.#bytes += length + SEPARATOR_BYTES;
    return true;
  }

  /** The values, or none if they have to be parsed one by one. */
  parse(): unknown[] {
    const [start, length] = this.#spans;
    if (start === undefined) return [];
    const first = new Uint8Array(this.#source.buffer, this.#source.byteOffset + start, length);
    try {
      const text = first.includes(OPEN) ? undefined : this.#joined("\n,");
      const values = text === undefined || text.includes("[", 1) ? this.#parseSeparated() : JSON.parse(text);
      return 2 * values.length === this.#spans.length ? values : [];
    } catch {
      return [];
    }
  }

  #parseSeparated(): unknown[] {
    const number = randomId() % 1e9;
    const items: unknown[] = JSON.parse(this.#joined(`\n,${number},`));
    const values = [];
    for (let index = 0; items[index + 1] === number; index += 2) values.push(items[index]);
    return values;
  }

  /** The values as an array, each followed by `separator`. The closing bracket takes the place of the last comma. */
  #joined(separator: string): string {
    scratch ??= new DataView(new ArrayBuffer(ARRAY_BYTES + 2 * VALUE_BYTES));
    const [source, spans, view] = [this.#source, this.#spans, scratch];
    let to = 1;
    for (let span = 0; span < spans.length; span += 2) {
      const start = spans[span] as number;
      const length = spans[span + 1] as number;
      for (let at = 0; at < length; at += 4) view.setInt32(to + at, source.getInt32(start + at, true), true);
      to += length;
      for (let at = 0; at < separator.length; at++) view.setUint8(to++, separator.charCodeAt(at));
    }
    view.setUint8(0, OPEN);
    view.setUint8(to - 1, CLOSE);
    return decodeStrictly(new Uint8Array(view.buffer, 0, to));
  }
}
