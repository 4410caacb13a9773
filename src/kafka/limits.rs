//! The bounds on what a file can make its reader hold.

/// One batch, both as it lies in the file and once it is inflated. By default a broker accepts about 1 MiB.
pub const BATCH_BYTES: usize = 64 << 20;
/// The window of zstd's highest level, which a producer may choose. Only as much as a batch fills is ever taken.
pub const ZSTD_WINDOW_BYTES: u64 = 128 << 20;
/// How far a transaction's marker may lie from its first batch, in a file that is read only once.
pub const HELD_BYTES: u64 = 64 << 20;
pub const OPEN_TRANSACTIONS: usize = 1 << 16;
/// An empty header counts for nothing in a record's size, yet takes room when packed. This many still fit in a call.
pub const HEADERS_PER_RECORD: usize = 1 << 21;
/// The packed records of one [`Run`](super::Run), unless it has only one.
pub const RUN_BYTES: usize = 1 << 20;
