//! One partition: its offsets, its open and aborted transactions, and the batches that are still in the journal.

use super::{CleanupProgress, CleanupStats};
use super::{Copied, Histories, Index, history};
use crate::format::aborted::Aborted;
use crate::ids::{Offset, Pid, Time, TopicPartition};
use crate::{Reason, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    ReadCommitted,
    ReadUncommitted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Partition {
    /// The first offset kept. At most `stable()`.
    pub start: Offset,
    /// The next offset to be written.
    pub end: Offset,
    /// Segments cover the offsets from `start` to here, and `tail` covers the rest.
    pub folded: Offset,
    /// Stamped batches, as a segment holds them. Empty at every checkpoint.
    #[serde(skip)]
    pub tail: Vec<u8>,
    /// The stamp of the last batch.
    pub appended_at: Time,
    /// The offset after the last record of any kind.
    records_end: Offset,
    /// The offset after the last record that is committed or in no transaction.
    committed_end: Offset,
    /// Oldest first.
    pub open: Vec<OpenTransaction>,
    /// Stored pages cover the offsets below this.
    pub aborted_from: Offset,
    /// Every aborted transaction that reaches past `aborted_from`.
    pub aborted: Vec<Aborted>,
    pub cleanup: CleanupStats,
    /// Stored by a change of its own.
    #[serde(skip)]
    pub progress: CleanupProgress,
    #[serde(skip)]
    pub histories: Histories,
    /// `None` unless a mirror wrote the last batch.
    #[serde(skip)]
    pub copied: Option<Copied>,
    #[serde(skip)]
    pub index: Index,
    /// How much of `cleanup.segment_bytes` compression has saved. Only the log's description takes this off.
    #[serde(skip)]
    pub saved_bytes: u64,
}

/// What an open transaction has written to a partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenTransaction {
    pub pid: Pid,
    pub first: Offset,
    /// The offset after the transaction's last record.
    end: Offset,
    /// No committed record lies between this and `first`.
    committed_before: Offset,
}

impl Partition {
    /// The first offset of the oldest open transaction, or `end`.
    pub fn stable(&self) -> Offset {
        self.open.first().map_or(self.end, |run| run.first)
    }

    /// Where a reader has to stop.
    pub fn limit(&self, isolation: Isolation) -> Offset {
        match isolation {
            Isolation::ReadCommitted => self.stable(),
            Isolation::ReadUncommitted => self.end,
        }
    }

    /// Whether a reader at `position` may have a record to get, and not just markers and aborted records to pass.
    pub fn has_records_from(&self, position: Offset, isolation: Isolation) -> bool {
        let last = match isolation {
            Isolation::ReadCommitted => self.open.first().map_or(self.committed_end, |run| run.committed_before),
            Isolation::ReadUncommitted => self.records_end,
        };
        position.max(self.start) < last
    }

    pub fn check_kept(&self, place: TopicPartition, offset: Offset) -> Result<()> {
        let (reason, bound) = match offset {
            _ if offset < self.start => (Reason::BelowStart, self.start),
            _ if offset > self.end => (Reason::PastEnd, self.end),
            _ => return Ok(()),
        };
        Err(reason.at(place).offset(offset).actual(bound.0))
    }

    /// Scans make progress only if the partition's offsets are in order, so stored offsets are checked.
    pub(super) fn is_in_order(&self) -> bool {
        let compacted = self.cleanup.compacted;
        let settled = self.start.max(self.aborted_from).max(compacted);
        let firsts = self.open.iter().map(|run| run.first);
        [compacted, self.folded, self.end].is_sorted()
            && self.progress.pass.is_none_or(|pass| pass.is_in_order(self.folded))
            && [settled].into_iter().chain(firsts).chain([self.end]).is_sorted()
    }

    pub fn stored_bytes(&self) -> u64 {
        self.cleanup.segment_bytes.saturating_add(self.tail.len() as u64)
    }

    /// Returns whether these are the transaction's first records here.
    pub(super) fn append(&mut self, records: u32, bytes: u32, transaction: Option<Pid>, stamp: Time) -> bool {
        let first = self.end;
        self.advance(records, bytes, stamp);
        self.records_end = self.end;
        let Some(pid) = transaction else {
            self.committed_end = self.end;
            return false;
        };
        if let Some(run) = self.open.iter_mut().find(|run| run.pid == pid) {
            run.end = self.end;
            return false;
        }
        self.open.push(OpenTransaction { pid, first, end: self.end, committed_before: self.committed_end });
        true
    }

    pub(super) fn mark(&mut self, pid: Pid, committed: bool, bytes: u32, stamp: Time) -> Option<()> {
        let index = self.open.iter().position(|run| run.pid == pid)?;
        let run = self.open.remove(index);
        if committed {
            self.committed_end = self.committed_end.max(run.end);
            for later in &mut self.open[index..] {
                later.committed_before = later.committed_before.max(run.end.min(later.first));
            }
        } else {
            self.aborted.push(Aborted { pid, first: run.first, marker: self.end });
        }
        self.advance(1, bytes, stamp);
        Some(())
    }

    fn advance(&mut self, offsets: u32, bytes: u32, stamp: Time) {
        self.end = self.end.plus(offsets.into());
        self.copied = None;
        self.appended_at = self.appended_at.max(stamp);
        let cleanup = &mut self.cleanup;
        cleanup.oldest_at.get_or_insert(self.appended_at);
        cleanup.bytes_since_retention = cleanup.bytes_since_retention.saturating_add(bytes.into());
        cleanup.uncompacted_bytes = cleanup.uncompacted_bytes.saturating_add(bytes.into());
    }

    pub(super) fn trim(&mut self, start: Offset) {
        self.start = start;
        self.aborted.retain(|aborted| aborted.marker > start);
        let histories_start = self.histories_start();
        history::clip(&mut self.histories.earlier, histories_start);
        if start == self.end {
            self.cleanup.oldest_at = None;
        }
    }

    /// The tail has gone into a segment with this many bytes of batches, or none if all of it lay below `start`.
    pub(super) fn flush(&mut self, bytes: u64) {
        self.tail = Vec::new();
        self.folded = self.end;
        if bytes > 0 {
            let is_mergeable = bytes < CleanupProgress::SMALL_SEGMENT_BYTES && self.cleanup.first_segment_end.is_some();
            self.progress.small_segments = self.progress.small_segments.saturating_add(is_mergeable.into());
            self.cleanup.segment_bytes = self.cleanup.segment_bytes.saturating_add(bytes);
            self.cleanup.first_segment_end.get_or_insert(self.end);
        }
    }
}
