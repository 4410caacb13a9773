//! The batches of a segment as one LZ4 block.

use super::{Malformed, Parsed, require};
use lz4_flex::block::{CompressTable, compress_into_with_table, decompress_into, get_maximum_output_size};
use std::ops::RangeInclusive;

/// What a block may expand to. Fewer bytes gain too little. More are one large record, which would be in memory once
/// more while it is read.
const SIZES: RangeInclusive<u64> = 256..=2 << 20;
/// A block has to save one byte in this many, or it is not worth the time of every later read.
const WORTHWHILE_SHARE: usize = 8;

/// `None` if `bytes` are better stored as they are.
pub fn compress(bytes: &[u8]) -> Option<Vec<u8>> {
    if !SIZES.contains(&(bytes.len() as u64)) {
        return None;
    }
    let mut block = vec![0; get_maximum_output_size(bytes.len())];
    let length = compress_into_with_table(bytes, &mut block, &mut CompressTable::large()).ok()?;
    block.truncate(length);
    (length <= bytes.len() - bytes.len() / WORTHWHILE_SHARE).then_some(block)
}

/// Fails unless `block` expands to exactly `length` bytes.
pub fn expand(block: &[u8], length: u64) -> Parsed<Vec<u8>> {
    require(SIZES.contains(&length))?;
    let mut bytes = vec![0; length as usize];
    require(decompress_into(block, &mut bytes).or(Err(Malformed))? == bytes.len())?;
    Ok(bytes)
}
