// The crc32c crate brings a table of 8 KiB, which no compression shrinks. The build cuts it out of the wasm, and each
// instance computes it again.

import { Failure } from "../failure.mjs";

const WORDS = 2048;

/** Slicing-by-8: each row of 256 is the one before, moved on by a byte. Its source goes into the glue. */
function fillCrcTable(table: Int32Array): Int32Array {
  for (let index = 0; index < table.length; index++) {
    let crc = index < 256 ? index : (table[index - 256] as number);
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
    table[index] = crc;
  }
  return table;
}

/** Zeroes the table in `wasm`. Gives the statement that puts it back, for where `exports` are an instance's. */
export function cutCrcTable(wasm: Buffer<ArrayBuffer>): string {
  const table = Buffer.from(fillCrcTable(new Int32Array(WORDS)).buffer);
  const [position, address] = [wasm.indexOf(table), initialMemory(wasm).indexOf(table)];
  if (position < 0) throw new Failure("The wasm lacks the table that scripts/build/crc-table.ts expects of crc32c.");
  wasm.fill(0, position, position + table.length);
  return `(${fillCrcTable})(new Int32Array(exports.memory.buffer, ${address}, ${WORDS}));`;
}

function initialMemory(wasm: Buffer<ArrayBuffer>): Buffer {
  const neverCalled = new Proxy({}, { get: () => () => {} });
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(wasm), new Proxy({}, { get: () => neverCalled }));
  return Buffer.from((exports.memory as WebAssembly.Memory).buffer);
}
