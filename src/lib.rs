//! The core of fencelog: every rule of the log, as a synchronous state machine.
//!
//! The core has no I/O, clock or randomness. A host owns an ordered key-value store and drives an [`Engine`] from
//! inside that store's transactions; [`Engine`] gives the calling order.
//!
//! | Module | Job |
//! |---|---|
//! | [`format`] | The bytes: Kafka batches, segments, frames, keys |
//! | `state` | What the journal adds up to, and the changes that it is made of |
//! | `journal` | The frames and the checkpoint: catching up with them, migration and repair |
//! | [`write`] | Deciding requests |
//! | [`read`] | Answering queries and scanning records |
//! | [`housekeeping`] | Retention and compaction, in bounded steps |
//! | `kafka` | Reading the segment files of Kafka's brokers, with the feature of that name |

#[cfg(all(target_arch = "wasm32", feature = "engine"))]
mod bindings;
mod engine;
mod error;
mod event;
pub mod format;
pub mod housekeeping;
pub mod ids;
mod journal;
#[cfg(feature = "kafka")]
pub mod kafka;
pub mod limits;
pub mod read;
mod sorted_map;
mod state;
pub mod store;
pub mod write;

/// A third the size of the standard allocator.
#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

pub use engine::Engine;
pub use error::{Code, Details, Error, Reason, Report, Result};
pub use event::{Event, Level};
pub use state::{Changed, Cursor, Isolation, Lease, OffsetCommit, Retention, Seen, Span, Tip, TopicExpiry};
