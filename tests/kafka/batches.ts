// Writes Kafka's batches, good and bad, with none of the package's code.

import { gzipSync, zstdCompressSync } from "node:zlib";

type Field = string | Uint8Array | null;

export interface RecordSpec {
  key?: Field;
  value: Field;
  headers?: [string, Field][];
  offsetDelta?: number;
  timestampDelta?: number;
}

export interface BatchSpec {
  base?: number;
  attributes?: number;
  lastOffsetDelta?: number;
  timestamp?: number;
  maxTimestamp?: number;
  pid?: number;
  epoch?: number;
  count?: number;
  /** Stands in for the records. */
  body?: Uint8Array;
}

export const [GZIP, SNAPPY, LZ4, ZSTD] = [1, 2, 3, 4];
export const [LOG_APPEND_TIME, TRANSACTIONAL, CONTROL, DELETE_HORIZON] = [0x08, 0x10, 0x20, 0x40];
export const [ABORT, COMMIT] = [0, 1];
export const MiB = 1 << 20;

export const join = (...parts: Uint8Array[]) => Buffer.concat(parts);

/** A string stands for a record with only that value. */
export function batch(given: (RecordSpec | string)[], spec: BatchSpec = {}): Buffer<ArrayBuffer> {
  const { base = 0, attributes = 0, timestamp = 1000, pid = -1, epoch = 0, count = given.length } = spec;
  const records = Buffer.concat(given.map((each, at) => record(typeof each === "string" ? { value: each } : each, at)));
  const compress = { [GZIP]: gzipSync, [ZSTD]: zstdCompressSync }[attributes & 7];
  const bytes = join(Buffer.alloc(61), spec.body ?? compress?.(records) ?? records);
  bytes.writeBigInt64BE(BigInt(base), 0);
  bytes.writeInt32BE(bytes.length - 12, 8);
  bytes.writeInt8(2, 16);
  bytes.writeInt16BE(attributes, 21);
  bytes.writeInt32BE(spec.lastOffsetDelta ?? Math.max(given.length - 1, 0), 23);
  bytes.writeBigInt64BE(BigInt(timestamp), 27);
  bytes.writeBigInt64BE(BigInt(spec.maxTimestamp ?? timestamp), 35);
  bytes.writeBigInt64BE(BigInt(pid), 43);
  bytes.writeInt16BE(epoch, 51);
  bytes.writeInt32BE(-1, 53);
  bytes.writeInt32BE(count, 57);
  return sealed(bytes);
}

export function within(pid: number, ...records: (RecordSpec | string)[]) {
  return batch(records, { attributes: TRANSACTIONAL, pid });
}

export function marker(pid: number, type: number, epoch = 0) {
  const control = { key: Buffer.of(0, 0, 0, type), value: Buffer.alloc(6) };
  return batch([control], { attributes: TRANSACTIONAL | CONTROL, pid, epoch });
}

/** So many batches, each with one record of 1 MiB. */
export function mebibytes(count: number, spec?: BatchSpec): Buffer[] {
  return Array(count).fill(batch([{ value: Buffer.alloc(MiB, "m") }], spec));
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** Gives one batch the CRC-32C of whatever it now holds. */
export function sealed<B extends Buffer>(bytes: B): B {
  let crc = -1;
  for (let at = 21; at < bytes.length; at++) crc = (crc >>> 8) ^ (CRC_TABLE[(crc ^ (bytes[at] ?? 0)) & 255] ?? 0);
  bytes.writeInt32BE(~crc, 17);
  return bytes;
}

function record({ key = null, value, headers = [], offsetDelta, timestampDelta = 0 }: RecordSpec, index: number) {
  const front = join(Buffer.of(0), varint(timestampDelta), varint(offsetDelta ?? index), field(key), field(value));
  return field(join(front, varint(headers.length), ...headers.flat().map(field)));
}

function field(content: Field): Buffer {
  if (content === null) return varint(-1);
  const bytes = Buffer.from(content);
  return join(varint(bytes.length), bytes);
}

export function varint(number: number): Buffer {
  const bytes: number[] = [];
  let rest = number < 0 ? -2 * number - 1 : 2 * number;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
  return Buffer.of(...bytes, rest);
}
