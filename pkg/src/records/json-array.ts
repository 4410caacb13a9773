// Small JSON objects, parsed as one array. That takes half as long as parsing each, since they share their shapes.
//
// Stored bytes may be anything, so no value may be able to run into the next. One that did would have the separator
// inside it: a line feed and a comma, and then the brace with which every value starts. A string cannot hold the line
// feed, and an object needs a name after a comma. That leaves an array, so a text with any other bracket is not tried.
// With none joined, a value that passed for two would show in the count.

import { decodeStrictly } from "./utf8.js";

const [BRACE, OPEN, CLOSE] = [0x7b, 0x5b, 0x5d];
const SEPARATOR = 0x0a2c;
const ARRAY_BYTES = 256 << 10;
/** A longer value gains nothing. */
const VALUE_BYTES = 1 << 10;

let scratch: DataView<ArrayBuffer> | undefined;

/** Only one may be in use at a time. */
export class JsonArray {
  readonly #source: DataView;
  readonly #view: DataView<ArrayBuffer>;
  #length = 0;
  #count = 0;

  /** `source` has to go on for three bytes after each value, which is copied a word at a time. */
  constructor(source: DataView) {
    scratch ??= new DataView(new ArrayBuffer(ARRAY_BYTES + 2 * VALUE_BYTES));
    this.#source = source;
    this.#view = scratch;
  }

  /** Returns false, and adds nothing, if the value is not a small object or there is no room. */
  add(start: number, length: number): boolean {
    const source = this.#source;
    const view = this.#view;
    if (length < 1 || length > VALUE_BYTES || source.getUint8(start) !== BRACE || this.#length > ARRAY_BYTES)
      return false;
    view.setUint16(this.#length, SEPARATOR);
    const to = this.#length + 2;
    for (let at = 0; at < length; at += 4) view.setInt32(to + at, source.getInt32(start + at, true), true);
    this.#length = to + length;
    this.#count++;
    return true;
  }

  /** The values, or none if they have to be parsed one by one. */
  parse(): unknown[] {
    if (this.#count === 0) return [];
    this.#view.setUint8(1, OPEN);
    this.#view.setUint8(this.#length, CLOSE);
    try {
      const text = decodeStrictly(new Uint8Array(this.#view.buffer, 1, this.#length));
      const values: unknown[] = text.includes("[", 1) ? [] : JSON.parse(text);
      return values.length === this.#count ? values : [];
    } catch {
      return [];
    }
  }
}
