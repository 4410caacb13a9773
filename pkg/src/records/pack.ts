// Records on their way in, copied at the call into the layout of `NewRecord` in src/format/packed.rs.

import type { Codec, NewRecord } from "../api/topic.js";
import { attached, isBytes, mustBe, tagOf, unknownField, wellFormed, whole } from "../base/check.js";
import { hasCode, invalid, LogError, messageOf } from "../base/error.js";
import { json } from "./codecs.js";
import { copyAscii, encoder } from "./utf8.js";

const RECORD_BYTES = 8 << 20;
const CALL_BYTES = 16 << 20;
/** Calls share slabs of at least this size, so that a small one allocates nothing. */
const SLAB_BYTES = 64 << 10;
const LARGEST_SPARE_BYTES = 1 << 20;
/** Up to this length a loop copies a string faster than the encoder can be called. */
const SHORT_TEXT = 256;
/** Past this length a string is not worth room for its worst case, three bytes a character. */
const LONG_TEXT = 16 << 10;

const PACKED = /* @__PURE__ */ Symbol.for("fencelog.packed");

/** Records that are packed already. Given in place of a call's records, they pass through as they are. */
export class Packed {
  readonly bytes: Uint8Array;
  readonly count: number;
  readonly brand = PACKED;

  constructor(bytes: Uint8Array, count: number) {
    this.bytes = bytes;
    this.count = count;
  }
}

/** They may have been packed by another copy of the package. */
export function isPacked(records: unknown): records is Packed {
  return (records as Packed | null | undefined)?.brand === PACKED;
}

interface Slab {
  bytes: Uint8Array;
  view: DataView;
  /** The bytes before this belong to earlier records. */
  used: number;
}

/** The slab with room left, while no packer has it. A codec may publish as it encodes, so packers can nest. */
let spare: Slab | undefined;

function newSlab(size: number): Slab {
  const bytes = new Uint8Array(Math.max(size, SLAB_BYTES));
  return { bytes, view: new DataView(bytes.buffer), used: 0 };
}

/** Packs the records of one call, and refuses it as soon as it passes a limit. */
export class Packer {
  /** How much more the handle may queue. */
  readonly #roomBytes: number;
  #slab!: Slab;
  #at = 0;
  /** Of the keys, values and headers so far. */
  #payloadBytes = 0;
  #packedBytes = 0;
  /** What `#payloadBytes` may reach within the current record. */
  #recordLimit = 0;

  constructor(roomBytes: number) {
    this.#roomBytes = roomBytes;
  }

  /** What the call counts for. Tiny records count for half of their packed size, or there could be any number. */
  get weight(): number {
    return Math.max(this.#payloadBytes, this.#packedBytes / 2);
  }

  /** An error names a record by its index in `given`, where `records` are only some of what the app gave. */
  pack(records: readonly unknown[] | Packed, codec: Codec<unknown>, given?: readonly unknown[]): Packed {
    if (isPacked(records)) {
      this.#packedBytes += records.bytes.length;
      this.#checkCall();
      return records;
    }
    this.#slab = spare ?? newSlab(0);
    this.#at = this.#slab.used;
    spare = undefined;
    const count = records.length;
    let index = 0;
    try {
      for (; index < count; index++) this.#record(records[index], codec);
    } catch (error) {
      if ((given ?? records).length === 1 || !hasCode(error, "INVALID_ARGUMENT")) throw error;
      throw invalid(
        `The record at index ${given?.indexOf(records[index]) ?? index} is refused. ${error.message}`,
        error.cause,
      );
    }

    const slab = this.#slab;
    const packed = new Packed(slab.bytes.subarray(slab.used, this.#at), count);
    slab.used = this.#at;
    if (slab.bytes.length <= LARGEST_SPARE_BYTES) spare = slab;
    return packed;
  }

  #record(record: unknown, codec: Codec<unknown>): void {
    const { key, value, headers, timestamp } = checkRecord(record);
    const entries = headers === undefined ? undefined : entriesOf(headers);
    this.#recordLimit = this.#payloadBytes + RECORD_BYTES;
    this.#packedBytes += 12;
    this.#reserve(12);
    this.#slab.view.setFloat64(this.#at, timestamp === undefined ? -1 : whole(timestamp, "A timestamp"), true);
    this.#slab.view.setUint32(this.#at + 8, entries?.length ?? 0, true);
    this.#at += 12;

    if (key === undefined || key === null) this.#close(-1);
    else this.#field(key, "A key");
    if (value === null) this.#close(-1);
    else this.#field(encode(codec, value), "What the codec gave for a value", codec === json);
    if (entries === undefined) return;
    for (const [name, content] of entries) {
      this.#field(name, "The name of a header");
      this.#field(content, "A header");
    }
  }

  /** JSON `isWellFormed` by itself, since it escapes a lone surrogate. */
  #field(content: unknown, name: string, isWellFormed = false): void {
    if (typeof content === "string") {
      if (content.length <= LONG_TEXT) {
        this.#close(this.#text(content, name, isWellFormed));
        return;
      }
      this.#checkField(content.length);
    }
    const bytes = typeof content === "string" ? encoder.encode(wellFormed(content, name)) : content;
    if (!isBytes(bytes)) throw mustBe(name, "a string or a Uint8Array", content);
    this.#checkField(bytes.length);
    this.#reserve(4 + bytes.length);
    this.#slab.bytes.set(attached(bytes, name), this.#at + 4);
    this.#close(bytes.length);
  }

  /** Writes a field's text, and returns its length in bytes. */
  #text(text: string, name: string, isWellFormed: boolean): number {
    this.#reserve(4 + 3 * text.length);
    const { bytes, view } = this.#slab;
    const start = this.#at + 4;
    if (text.length <= SHORT_TEXT && copyAscii(text, view, start)) return text.length;
    const { written } = encoder.encodeInto(text, bytes.subarray(start));
    if (written !== text.length && !isWellFormed) wellFormed(text, name);
    return written;
  }

  /** Ends a field whose content is in place, by writing its length in front. Null has the length -1. */
  #close(length: number): void {
    const size = Math.max(length, 0);
    this.#checkField(size);
    this.#reserve(4);
    this.#slab.view.setInt32(this.#at, length, true);
    this.#at += 4 + size;
    this.#payloadBytes += size;
    this.#packedBytes += 4 + size;
  }

  #checkField(size: number): void {
    if (this.#payloadBytes + size > this.#recordLimit) {
      throw new LogError("TOO_LARGE", "A record, with its key and headers, may take 8 MiB at most. Split it.");
    }
    this.#checkCall(size);
  }

  #checkCall(moreBytes = 0): void {
    const weight = Math.max(this.#payloadBytes + moreBytes, (this.#packedBytes + 4 + moreBytes) / 2);
    if (weight > CALL_BYTES) {
      throw new LogError("TOO_LARGE", "One call may carry 16 MiB at most. Split it, in a transaction if need be.");
    }
    if (weight > this.#roomBytes) {
      throw new LogError("BACKLOG_FULL", "64 MiB are waiting to be written. Await earlier writes, then try again.");
    }
  }

  /** Makes room, by moving the records so far to a larger slab if need be. */
  #reserve(size: number): void {
    const { bytes, used } = this.#slab;
    if (this.#at + size <= bytes.length) return;
    const taken = this.#at - used;
    this.#slab = newSlab(Math.max(2 * taken + size, Math.min(2 * bytes.length, LARGEST_SPARE_BYTES)));
    this.#slab.bytes.set(bytes.subarray(used, this.#at));
    this.#at = taken;
  }
}

function checkRecord(record: unknown): NewRecord<unknown> {
  if (typeof record !== "object" || record === null) throw mustBe("A record", "an object such as { value }", record);
  for (const field in record) {
    if (field !== "value" && field !== "key" && field !== "headers" && field !== "timestamp") {
      throw unknownField("A record", field, ["value", "key", "headers", "timestamp"]);
    }
  }
  if ((record as NewRecord<unknown>).value === undefined) {
    throw invalid(
      "A record has no value. Write { value }, with null for a tombstone, or a string, Uint8Array or JSON.",
    );
  }
  return record as NewRecord<unknown>;
}

function entriesOf(headers: unknown): [string, unknown][] {
  if (tagOf(headers) !== "Object") throw mustBe("A record's headers", "a plain object", headers);
  return Object.entries(headers as object);
}

function encode(codec: Codec<unknown>, value: unknown): unknown {
  try {
    return codec.encode(value);
  } catch (cause) {
    if (hasCode(cause, "INVALID_ARGUMENT")) throw cause;
    throw invalid(`The codec refused a value (${messageOf(cause)}). Change the value, or the codec.`, cause);
  }
}

/** The packed records of a request's calls, end to end. Neighbours in a slab need no copy. */
export function joined(parts: Uint8Array[]): Uint8Array {
  const [first = new Uint8Array()] = parts;
  let length = 0;
  let adjacent = true;
  for (const part of parts) {
    adjacent &&= part.buffer === first.buffer && part.byteOffset === first.byteOffset + length;
    length += part.length;
  }
  if (adjacent) return new Uint8Array(first.buffer, first.byteOffset, length);
  const all = new Uint8Array(length);
  length = 0;
  for (const part of parts) {
    all.set(part, length);
    length += part.length;
  }
  return all;
}
