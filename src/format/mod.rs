//! The bytes that are stored, and those that cross to the host. `docs/format.md` gives the layouts.
//!
//! Every parser here takes any bytes at all and answers with a value or a refusal, never a panic.

pub mod aborted;
pub mod batch;
mod bytes;
mod compression;
pub mod deferred;
pub mod envelope;
pub mod index;
pub mod key;
pub mod packed;
pub mod record;
pub mod scratch;
pub mod segment;

/// Bytes that do not follow their format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

pub type Parsed<T> = Result<T, Malformed>;

fn require(holds: bool) -> Parsed<()> {
    if holds { Ok(()) } else { Err(Malformed) }
}
