//! A commit that is being decided: its changes, and the values that it stores.

use super::KeyLookups;
use crate::format::envelope;
use crate::format::index::IndexEntry;
use crate::format::segment::{self, StampedBatch, Summary};
use crate::housekeeping::housekeeping_due_at;
use crate::ids::{FrameNumber, MAX_SAFE_INTEGER, Offset, Time, Token, TopicPartition};
use crate::journal::Journal;
use crate::sorted_map::SortedMap;
use crate::state::{Change, Counters, State, earliest};
use crate::store::Sink;
use crate::{Error, Event, Level, Reason, Result};
use serde::{Deserialize, Serialize};

/// A tail is written out as a segment when it reaches this size, even in the middle of a publish.
const SEGMENT_BYTES: usize = 512 << 10;
/// A commit that adds this much to one partition writes a segment, and so does not write its records twice.
const DIRECT_BYTES: usize = 32 << 10;

/// How much a commit may store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    Plenty,
    /// The store has just refused these requests for lack of space. Records are refused and nothing is folded, which
    /// leaves a frame small enough to give trims, deletes, aborts and offsets a chance.
    Full,
}

/// What the host needs to know about the writes that it was given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    /// The newest frame, once they are stored.
    pub frame: FrameNumber,
    /// Some producer lost its identity.
    pub fenced: bool,
    /// `None` for almost every commit, which spares the host an empty list.
    pub events: Option<Vec<Event>>,
    /// Nothing that this commit has set going is due before this. A host that keeps a timer moves it no later. Unlike
    /// [`Engine::next_due_at`](crate::Engine::next_due_at), it costs the same however many topics there are.
    pub due_at: Option<Time>,
}

/// Changes take effect in the state at once, so each call sees those before it. If the store then fails to commit
/// them, the state is thrown away and loaded again.
pub struct Draft<'a> {
    pub state: &'a mut State,
    pub sink: &'a mut dyn Sink,
    pub now: Time,
    pub room: Room,
    pub keys: KeyLookups,
    pub(super) journal: &'a mut Journal,
    pub(super) log: Token,
    /// The frame's changes so far, encoded.
    pub(super) changes: Vec<u8>,
    /// For each partition appended to, how much of its tail is in earlier frames.
    journaled: SortedMap<TopicPartition, usize>,
    /// The partitions in which housekeeping may have new work.
    pub(super) dirty: &'a mut SortedMap<TopicPartition, ()>,
    /// Whether every change so far fitted the state. A misfit shows that the stored state is invalid.
    fits: bool,
    pub(super) has_records: bool,
    pub(super) has_segments: bool,
    pub(super) must_fold: bool,
    pub(super) fenced: bool,
    events: Option<Vec<Event>>,
}

impl<'a> Draft<'a> {
    pub fn new(
        (log, journal): (Token, &'a mut Journal),
        state: &'a mut State,
        dirty: &'a mut SortedMap<TopicPartition, ()>,
        sink: &'a mut dyn Sink,
        now: Time,
        room: Room,
    ) -> Self {
        Self {
            state,
            sink,
            now,
            room,
            keys: KeyLookups::default(),
            journal,
            log,
            changes: Vec::new(),
            journaled: SortedMap::default(),
            dirty,
            fits: true,
            has_records: false,
            has_segments: false,
            must_fold: false,
            fenced: false,
            events: None,
        }
    }

    pub fn emit(&mut self, change: Change) {
        envelope::put(&mut self.changes, &change);
        self.fits &= self.state.apply(change, self.now).is_some();
    }

    /// Tells the app of something, once this commit is stored.
    pub fn report(&mut self, level: Level, r#type: &str, message: &str) {
        self.events.get_or_insert_default().push(Event { r#type: r#type.into(), level, message: message.into() });
    }

    /// The number of the frame that this commit writes.
    pub fn frame(&self) -> FrameNumber {
        self.journal.frame.plus(1)
    }

    /// Moves a counter, and returns the counters as they were.
    pub(super) fn count(&mut self, step: fn(&mut Counters)) -> Counters {
        let (before, mut after) = (self.state.counters, self.state.counters);
        step(&mut after);
        self.emit(Change::Counters(after));
        before
    }

    /// Adds one batch to a partition. `write_batch` is given the next offset, and `account` the batch's size.
    pub(super) fn append_batch(
        &mut self,
        place: TopicPartition,
        write_batch: &mut dyn FnMut(&mut Vec<u8>, Offset) -> u32,
        account: &dyn Fn(u32, u32) -> Change,
    ) {
        self.use_topic(place.topic);
        let history = self.state.history;
        if self.state.partition(place).is_ok_and(|partition| partition.histories.current != history) {
            self.emit(Change::History(place, history));
        }
        if let Some(mark) = self.state.append_clock.mark_for_append(self.now) {
            self.emit(Change::AppendMark(mark));
        }
        let stamp = self.state.append_clock.latest.max(self.now);
        let Some(partition) = self.state.partition_mut(place) else { return };
        let before = partition.tail.len();
        self.journaled.get_or_insert(place, before);
        self.dirty.insert(place, ());
        StampedBatch::begin(&mut partition.tail, stamp);
        let records = write_batch(&mut partition.tail, partition.end);
        let after = partition.tail.len();
        self.emit(account(records, (after - before) as u32));
        if after >= SEGMENT_BYTES {
            self.flush(place);
        }
    }

    /// Moves a partition's tail into a segment, less what has been trimmed, and gives the segment a run in the index.
    pub fn flush(&mut self, place: TopicPartition) {
        let Ok(partition) = self.state.partition(place) else { return };
        if partition.tail.is_empty() || self.room == Room::Full {
            return;
        }
        let batches = segment::batches_from(&partition.tail, partition.start);
        let mut saved_bytes = 0;
        if let Ok(first) = StampedBatch::parse(&mut &*batches) {
            let mut segment = Summary::of(place, first.batch.base()..partition.end, batches);
            segment.put(batches, self.sink);
            saved_bytes = segment.saved_bytes;
            self.has_segments = true;
        }
        let offsets = partition.folded.max(partition.start)..partition.end;
        let entries = self.state.is_indexed(place).then(|| IndexEntry::of(batches, &offsets));
        self.journaled.remove(&place);
        self.emit(Change::Flushed { place, bytes: batches.len() as u64 });
        self.count_saved(place, saved_bytes, 0);
        if let Some(Ok(entries)) = entries {
            self.store_run(place, offsets, Ok(&entries));
        }
    }

    /// Takes what compression saves in the segments that this commit has put, and saved in those that it has deleted.
    pub fn count_saved(&mut self, place: TopicPartition, put_bytes: u64, deleted_bytes: u64) {
        let Ok(partition) = self.state.partition(place) else { return };
        let total = partition.saved_bytes.saturating_add(put_bytes).saturating_sub(deleted_bytes);
        let total = total.min(partition.cleanup.segment_bytes);
        if total != partition.saved_bytes {
            self.emit(Change::Compressed(place, total));
        }
    }

    /// Writes the frame, or a checkpoint in its place.
    pub fn finish(mut self) -> Result<Commit> {
        if !self.fits {
            // No handle could replay this frame, so whatever it acknowledged would be lost.
            self.journal.invalidate();
            return Err(Error::from(Reason::BadJournal).actual(self.journal.frame.0));
        }
        for (&place, &journaled) in std::mem::take(&mut self.journaled).iter() {
            let Ok(partition) = self.state.partition(place) else { continue };
            let fresh = &partition.tail[journaled..];
            if fresh.len() >= DIRECT_BYTES && self.room == Room::Plenty {
                self.flush(place);
            } else {
                // Not emitted: this handle's tail has these batches already.
                envelope::put(&mut self.changes, &Change::Tail(place, fresh.to_vec()));
            }
        }
        self.store();
        let timeout = Some(self.state.quiet_until).filter(|at| at.0 <= MAX_SAFE_INTEGER);
        let touched = &mut self.dirty.iter().map(|(&place, ())| place);
        let due_at = earliest(timeout, housekeeping_due_at(self.state, touched, self.now, false));
        Ok(Commit { frame: self.journal.frame, fenced: self.fenced, events: self.events, due_at })
    }
}
