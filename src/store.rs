//! What the core asks of the host's store: an ordered map of ASCII keys to bytes.

use std::ops::Range;

/// The first `limit` entries of `range`, in key order.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub range: Range<String>,
    pub limit: u32,
    /// Whether the rows are the entries' keys rather than their values.
    pub keys: bool,
}

impl Read {
    pub(crate) fn keys(range: Range<String>, limit: u32) -> Self {
        Self { range, limit, keys: true }
    }

    pub(crate) fn values(range: Range<String>, limit: u32) -> Self {
        Self { range, limit, keys: false }
    }
}

/// The answer to one [`Read`].
pub type Rows = Vec<Vec<u8>>;

/// The rows of the `index`th read.
pub(crate) fn rows_of(answers: &[Rows], index: usize) -> &[Vec<u8>] {
    answers.get(index).map_or(&[], Vec::as_slice)
}

/// Takes the writes of one storage transaction, in order, as they are decided. The core keeps no copy, so a large
/// publish is never in its memory twice.
pub trait Sink {
    /// A `bulk` value is never needed inside a storage transaction, and is worth a file of its own.
    fn put(&mut self, key: &str, value: &[u8], bulk: bool);
    fn delete(&mut self, range: Range<String>);
}
