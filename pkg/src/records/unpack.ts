// Records on their way out, from the layout of `Outgoing` in src/format/packed.rs.

import type { Codec, LogRecord } from "../api/topic.js";
import { LogError, messageOf } from "../base/error.js";
import { hidden, hide } from "../base/handle.js";
import { whereIn } from "../protocol/backend.js";
import { json, text } from "./codecs.js";
import { JsonArray } from "./json-array.js";
import { decodeAscii, decodeLeniently } from "./utf8.js";

/** In the table, the bytes of a record's offset, timestamp and count of headers. The lengths of its fields follow. */
export const ROW_BYTES = 20;
/** Fewer values than this are not worth parsing together. */
const ARRAY_RECORDS = 8;

/** What the records of a chunk are records of. */
export interface Source<V> {
  name: string;
  codec: Codec<V>;
}

/** The records of one fetch. They are decoded as they are taken. */
export class Chunk<V> {
  readonly #source: Source<V>;
  readonly #partition: number;
  /** Whether the records come newest first. */
  readonly #reverse: boolean;
  readonly #bytes: Uint8Array<ArrayBuffer>;
  readonly #view: DataView;
  readonly #tableStart: number;
  readonly #tableEnd: number;
  /** All the fields as one string, or null if they are not all ASCII. One decoding and many slices beat many decodings. */
  #ascii: string | null | undefined;
  /** Whether its values may yet be of the kind that can be parsed together. */
  #isArrayable: boolean;
  /** Where the next record's row and fields are. */
  #row: number;
  #at = 0;

  constructor(source: Source<V>, partition: number, bytes: Uint8Array<ArrayBuffer>, reverse = false) {
    this.#source = source;
    this.#reverse = reverse;
    this.#partition = partition;
    this.#bytes = bytes;
    this.#isArrayable = source.codec === json;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#tableEnd = Math.max(bytes.length - 4, 0);
    this.#row = this.#tableStart = bytes.length > 0 ? this.#view.getUint32(this.#tableEnd, true) : 0;
  }

  get isEmpty(): boolean {
    return this.#row >= this.#tableEnd;
  }

  /** Up to `count` records. It stops before one that does not decode, and throws if that one comes first. */
  take(count: number): LogRecord<V>[] {
    const records: LogRecord<V>[] = [];
    try {
      while (records.length < count && this.#row < this.#tableEnd) {
        const left = count - records.length;
        const values = this.#isArrayable && left >= ARRAY_RECORDS ? this.#parseAhead(left) : [];
        for (const value of values) records.push(this.#next(value));
        if (values.length === 0) records.push(this.#next(undefined));
      }
    } catch (cause) {
      if (records.length === 0) throw this.#undecodable(cause);
    }
    return records;
  }

  /** Up to `count` of the next values. It leaves the rest to `#value`, which also says what is wrong with one. */
  #parseAhead(count: number): V[] {
    const view = this.#view;
    const array = new JsonArray(view);
    let row = this.#row;
    let at = this.#at;
    for (let left = count; left > 0 && row < this.#tableEnd; left--) {
      const keyLength = Math.max(view.getInt32(row + ROW_BYTES, true), 0);
      if (!array.add(at + keyLength, view.getInt32(row + ROW_BYTES + 4, true))) break;
      const rowEnd = row + ROW_BYTES + 8 + 8 * view.getUint32(row + 16, true);
      for (row += ROW_BYTES; row < rowEnd; row += 4) at += Math.max(view.getInt32(row, true), 0);
    }
    const values = array.parse() as V[];
    this.#isArrayable = values.length > 0;
    return values;
  }

  #next(parsed: V | undefined): LogRecord<V> {
    const view = this.#view;
    let row = this.#row + ROW_BYTES;
    let at = this.#at;

    const keyLength = view.getInt32(row, true);
    const key = keyLength < 0 ? null : this.#text(at, keyLength);
    at += Math.max(keyLength, 0);
    const valueLength = view.getInt32(row + 4, true);
    const value = parsed ?? (valueLength < 0 ? (null as V) : this.#value(at, valueLength));
    at += Math.max(valueLength, 0);
    row += 8;

    const headers: Record<string, string> = {};
    for (let left = view.getUint32(this.#row + 16, true); left > 0; left--, row += 8) {
      const nameLength = view.getInt32(row, true);
      const length = Math.max(view.getInt32(row + 4, true), 0);
      setHeader(headers, this.#text(at, nameLength), this.#text(at + nameLength, length));
      at += nameLength + length;
    }

    const record = new ChunkRecord(this, this.#row, this.#at, this.#source.name, this.#partition, key, value, headers);
    record.offset = view.getFloat64(this.#row, true);
    record.timestamp = view.getFloat64(this.#row + 8, true);
    this.#row = row;
    this.#at = at;
    return record;
  }

  #slice(at: number, length: number): string | undefined {
    if (this.#ascii === undefined) this.#ascii = decodeAscii(this.#bytes.subarray(0, this.#tableStart)) ?? null;
    return this.#ascii?.slice(at, at + length);
  }

  #text(at: number, length: number): string {
    const ascii = this.#slice(at, length);
    return ascii === undefined ? decodeLeniently(this.#bytes.subarray(at, at + length)) : detached(ascii);
  }

  #value(at: number, length: number): V {
    const codec: Codec<unknown> = this.#source.codec;
    if (codec !== json && codec !== text) return codec.decode(this.#bytes.slice(at, at + length)) as V;
    const ascii = this.#slice(at, length);
    if (ascii === undefined) return codec.decode(this.#bytes.subarray(at, at + length)) as V;
    return (codec === json ? JSON.parse(ascii) : detached(ascii)) as V;
  }

  /** Copies of the fields of the record with this row, which start at `at`. */
  raw(row: number, at: number): LogRecord<V>["raw"] {
    let lengthAt = row + ROW_BYTES;
    let end = at;
    const field = () => {
      const length = this.#view.getInt32(lengthAt, true);
      lengthAt += 4;
      if (length < 0) return null;
      end += length;
      return this.#bytes.slice(end - length, end);
    };
    const header = (): [string, Uint8Array | null] => [decodeLeniently(field() ?? new Uint8Array()), field()];
    return {
      key: field(),
      value: field(),
      headers: Array.from({ length: this.#view.getUint32(row + 16, true) }, header),
    };
  }

  #undecodable(cause: unknown): LogError {
    const [topic, partition, offset] = [this.#source.name, this.#partition, this.#view.getFloat64(this.#row, true)];
    const nextOffset = this.#reverse ? offset : offset + 1;
    const message =
      `${whereIn(topic, partition)}The codec cannot decode the record at offset ${offset} (${messageOf(cause)}). ` +
      `Read it with another codec, or go on from offset ${nextOffset}.`;
    return new LogError("DECODE_FAILED", message, { topic, partition, offset, nextOffset, cause });
  }
}

/** A copy of `slice`. Engines let a slice point into its string, so one key that is kept would keep a whole chunk. */
function detached(slice: string): string {
  return ` ${slice}`.slice(1);
}

function setHeader(headers: Record<string, string>, name: string, value: string): void {
  if (name !== "__proto__") headers[name] = value;
  else Object.defineProperty(headers, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Under this key a record keeps itself, which a proxy of it can then reach. Records are too many for `expose`. */
const SELF = /* @__PURE__ */ Symbol("record");

class ChunkRecord<V> implements LogRecord<V> {
  topic: string;
  partition: number;
  offset = 0;
  timestamp = 0;
  key: string | null;
  value: V;
  headers: Record<string, string>;
  readonly #chunk: Chunk<V>;
  readonly #row: number;
  readonly #at: number;

  constructor(
    chunk: Chunk<V>,
    row: number,
    at: number,
    topic: string,
    partition: number,
    key: string | null,
    value: V,
    headers: Record<string, string>,
  ) {
    this.topic = topic;
    this.partition = partition;
    this.key = key;
    this.value = value;
    this.headers = headers;
    this.#chunk = chunk;
    this.#row = row;
    this.#at = at;
    hide(this, SELF, this);
  }

  get raw(): LogRecord<V>["raw"] {
    const self = hidden<ChunkRecord<V>>(this, SELF) ?? this;
    return self.#chunk.raw(self.#row, self.#at);
  }
}
