//! Cutting a file into batches, wherever its chunks happen to end.

use super::limits::BATCH_BYTES;
use super::{Cause, Fault};
use crate::format::batch::Batch;

// Every version of the message format begins alike: an offset, the length of the rest, four bytes and the version.
const LENGTH: usize = 8;
const REST: usize = 12;
const PREFIX_BYTES: usize = 17;
/// The length of the rest of the smallest message of any version.
const SHORTEST_REST: usize = 14;

/// A whole batch with a good header and a good CRC.
#[derive(Debug)]
pub struct Framed {
    pub position: u64,
    bytes: Vec<u8>,
}

impl Framed {
    fn check(position: u64, bytes: Vec<u8>) -> Result<Self, Cause> {
        let batch = Batch::parse(&mut bytes.as_slice()).or(Err(Cause::BadHeader))?;
        Cause::BadCrc.unless(batch.has_valid_crc())?;
        Ok(Self { position, bytes })
    }

    pub fn batch(&self) -> Batch<'_> {
        Batch::parse(&mut self.bytes.as_slice()).expect("the header was checked")
    }
}

#[derive(Debug, Default)]
pub struct Framer {
    /// Where `partial` begins in the file.
    position: u64,
    /// As much of the next batch as has come. Once the padding has begun, a prefix of zeros.
    partial: Vec<u8>,
}

impl Framer {
    /// Takes bytes off the front of `chunk` until they complete a batch, or there are no more.
    pub fn next(&mut self, chunk: &mut &[u8]) -> Result<Option<Framed>, Fault> {
        let position = self.position;
        self.try_next(chunk).map_err(|cause| cause.at(position))
    }

    fn try_next(&mut self, chunk: &mut &[u8]) -> Result<Option<Framed>, Cause> {
        self.fill(PREFIX_BYTES, chunk);
        let Some(prefix) = self.partial.first_chunk() else { return Ok(None) };
        if is_zeros(prefix) {
            // A broker that preallocates its files leaves them padded.
            return Cause::Hole.unless(is_zeros(std::mem::take(chunk))).map(|()| None);
        }
        let size = size_claimed(prefix)?;
        self.fill(size, chunk);
        if self.partial.len() < size {
            return Ok(None);
        }
        let framed = Framed::check(self.position, std::mem::take(&mut self.partial))?;
        self.position += size as u64;
        Ok(Some(framed))
    }

    fn fill(&mut self, size: usize, chunk: &mut &[u8]) {
        let missing = size.saturating_sub(self.partial.len());
        self.partial.reserve_exact(missing);
        self.partial.extend_from_slice(chunk.split_off(..missing.min(chunk.len())).unwrap_or_default());
    }

    /// Checks that the file may end here.
    pub fn end(&self) -> Result<(), Fault> {
        Cause::Truncated.unless(is_zeros(&self.partial)).map_err(|cause| cause.at(self.position))
    }
}

fn is_zeros(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

fn size_claimed(prefix: &[u8; PREFIX_BYTES]) -> Result<usize, Cause> {
    let rest = i32::from_be_bytes(std::array::from_fn(|index| prefix[LENGTH + index]));
    let rest = usize::try_from(rest).ok().filter(|&rest| rest >= SHORTEST_REST).ok_or(Cause::BadHeader)?;
    match prefix[PREFIX_BYTES - 1] {
        version @ (0 | 1) => Err(Cause::OlderFormat(version)),
        2 => Cause::BatchTooLarge.unless(rest <= BATCH_BYTES - REST).map(|()| REST + rest),
        _ => Err(Cause::BadHeader),
    }
}
