//! A reader's scan for some of a partition's records: those of one key, the newest first, or only so many.

use super::Window;
use super::scan::BYTES_PER_SCAN;
use super::seek::Seek;
use crate::format::packed::Outgoing;
use crate::format::segment::{StampedBatch, Summary};
use crate::format::{Malformed, Parsed, key};
use crate::ids::{Offset, TopicPartition};
use crate::state::State;
use crate::store::Read;
use crate::{Code, Isolation, Reason, Result};
use serde::Deserialize;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    #[serde(with = "serde_bytes")]
    pub key: Option<Vec<u8>>,
    /// The fetch works down from its `until` to its `from`, and its `next` is the `until` of the next one.
    pub reverse: bool,
    /// The most records that this fetch gives.
    pub limit: Option<u64>,
    /// Steps over open transactions, where a read_committed reader would stop at the first.
    pub past_stable: bool,
}

impl Selection {
    /// Takes `done` off the end of `rest` from which the scan works.
    pub(super) fn advance(&self, rest: &mut Range<Offset>, done: &Range<Offset>) {
        if self.reverse {
            rest.end = done.start.min(rest.end).max(rest.start);
        } else {
            rest.start = done.end.max(rest.start).min(rest.end);
        }
    }

    /// The next of `items`, which are in the order of their offsets.
    pub(super) fn next<T>(&self, items: &mut impl DoubleEndedIterator<Item = T>) -> Option<T> {
        if self.reverse { items.next_back() } else { items.next() }
    }
}

#[derive(Debug)]
pub(super) struct Select {
    place: TopicPartition,
    selection: Selection,
    /// The offsets that are still to be dealt with.
    window: Window,
    /// The segments to be fed, of which the first `fed` have been.
    chosen: Vec<Summary>,
    fed: usize,
    /// The offsets in which only those segments can have a record that is wanted.
    covered: Range<Offset>,
    /// The batches that follow those offsets, if the scan gets to the journal's.
    tail: Vec<u8>,
    /// The offsets at which the scan has to stop, since they cannot be read.
    damage: Option<Range<Offset>>,
    records: Outgoing,
    count: u64,
}

impl Select {
    pub fn start(
        state: &State,
        (place, offsets): (TopicPartition, Range<Offset>),
        selection: &Selection,
        isolation: Isolation,
        budget_bytes: u64,
    ) -> Result<Self> {
        let partition = state.partition(place)?;
        let hides_aborted = isolation == Isolation::ReadCommitted;
        let aborted = if hides_aborted { partition.uncommitted() } else { Vec::new() };
        let mut select = Self {
            place,
            selection: selection.clone(),
            window: Window { offsets: offsets.clone(), aborted },
            chosen: Vec::new(),
            fed: 0,
            covered: offsets.end..offsets.start,
            tail: Vec::new(),
            damage: None,
            records: Outgoing::default(),
            count: 0,
        };
        if select.is_under_way()
            && offsets.end > partition.folded
            && (selection.reverse || offsets.start >= partition.folded)
        {
            select.walk(Ok(&partition.tail), partition.folded..partition.end);
        }
        let stored = offsets.start..offsets.end.min(partition.folded);
        if select.is_under_way() {
            let limit = selection.limit.map_or(u64::MAX, |limit| limit - select.count);
            let found =
                Seek { state, place, partition, selection, limit, budget_bytes: budget_bytes.min(BYTES_PER_SCAN) }
                    .segments(stored)?;
            (select.chosen, select.covered, select.damage) = (found.segments, found.covered, found.damage);
            if hides_aborted {
                select.read_aborted(state)?;
            }
            if !selection.reverse && select.covered.end < offsets.end && select.covered.end == partition.folded {
                select.tail.clone_from(&partition.tail);
            }
        }
        Ok(select)
    }

    /// Learns which records of the chosen segments were aborted. The scan ends at a segment of which that is not known.
    fn read_aborted(&mut self, state: &State) -> Result<()> {
        let mut missing = Ok(());
        for (index, segment) in self.chosen.iter().enumerate() {
            let Range { start, end } = self.window.offsets;
            let offsets = segment.offsets.start.max(start)..segment.offsets.end.min(end);
            match state.paged_aborted(self.place, offsets.clone(), &mut self.window.aborted) {
                Err(error) if error.code() == Code::Corrupt => {
                    (self.damage, self.covered) = (Some(offsets), end..start);
                    self.chosen.truncate(index);
                    break;
                }
                read => missing = missing.and(read),
            }
        }
        missing
    }

    fn has_enough(&self) -> bool {
        self.selection.limit.is_some_and(|limit| self.count >= limit)
    }

    fn is_under_way(&self) -> bool {
        !self.window.offsets.is_empty() && !self.has_enough() && self.damage.is_none()
    }

    /// Takes what is wanted of the batches that cover `offsets`.
    fn walk(&mut self, batches: Parsed<&[u8]>, offsets: Range<Offset>) {
        if batches.and_then(|batches| self.take_records(batches, offsets.clone())).is_err() {
            self.chosen.clear();
            (self.covered, self.damage) = (self.window.offsets.end..self.window.offsets.start, Some(offsets));
        } else if !self.has_enough() {
            self.selection.advance(&mut self.window.offsets, &offsets);
        }
    }

    fn take_records(&mut self, mut bytes: &[u8], mut offsets: Range<Offset>) -> Parsed<()> {
        let mut batches = Vec::new();
        while !bytes.is_empty() {
            let batch = StampedBatch::parse(&mut bytes)?.batch;
            if batch.base() < offsets.start || batch.end() > offsets.end {
                return Err(Malformed);
            }
            offsets.start = batch.end();
            batches.extend(self.window.shows(&batch).then_some(batch));
        }
        let mut batches = batches.into_iter();
        while let Some(batch) = self.selection.next(&mut batches).filter(|_| !self.has_enough()) {
            let mut wanted = Vec::new();
            for record in batch.records() {
                let record = record?;
                let has_key = self.selection.key.as_deref().is_none_or(|key| record.key == Some(key));
                if has_key && self.window.offsets.contains(&batch.offset_of(&record)) {
                    wanted.push(record);
                }
            }
            let mut wanted = wanted.iter();
            while let Some(record) = self.selection.next(&mut wanted).filter(|_| !self.has_enough()) {
                let offset = batch.offset_of(record);
                self.records.push(offset, batch.timestamp_of(record), record);
                self.count += 1;
                self.selection.advance(&mut self.window.offsets, &(offset..offset.plus(1)));
            }
        }
        Ok(())
    }

    /// Where the next fetch goes on, whether no offset is left, the count of records, and the records. Damage is an error
    /// only if no record came before it, so that those are delivered.
    pub fn finish(mut self) -> Result<(Offset, bool, u64, Vec<u8>)> {
        while self.fed < self.chosen.len() {
            self.feed(&[]);
        }
        if !self.has_enough() {
            self.selection.advance(&mut self.window.offsets, &self.covered);
        }
        let tail = std::mem::take(&mut self.tail);
        if !tail.is_empty() && self.is_under_way() {
            self.walk(Ok(&tail), self.covered.end..Offset(u64::MAX));
        }
        let rest = self.window.offsets;
        match self.damage.filter(|_| self.count == 0) {
            Some(damage) if self.selection.reverse => Err(Reason::BadSegmentInReverse
                .at(self.place)
                .offset(damage.end.min(rest.end))
                .next_offset(damage.start)),
            Some(damage) => {
                Err(Reason::BadSegment.at(self.place).offset(damage.start.max(rest.start)).next_offset(damage.end))
            }
            None => Ok((
                if self.selection.reverse { rest.end } else { rest.start },
                rest.is_empty(),
                self.count,
                self.records.finish(),
            )),
        }
    }

    /// The reads of the segments that are to be fed.
    pub fn reads(&self) -> Vec<Read> {
        self.chosen.iter().map(|segment| Read::values(key::only(&segment.key()), 1)).collect()
    }

    pub fn feed(&mut self, value: &[u8]) {
        let Some(segment) = self.chosen.get(self.fed).cloned() else { return };
        self.fed += 1;
        if !self.has_enough() {
            self.walk(segment.open(value).as_deref().or(Err(Malformed)), segment.offsets);
        }
    }
}
