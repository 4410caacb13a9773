//! One bounded walk over a partition's batches. Reading, counting, verifying, retention and compaction all use it.
//!
//! A scan takes what it needs from the state when it starts, and all its reads belong to that same storage
//! transaction. So whatever other handles fold or compact meanwhile, a hole that it finds is real damage.

use crate::format::aborted::{Aborted, Page};
use crate::format::batch::Batch;
use crate::format::key::{self, KeyPrefix};
use crate::format::segment::{StampedBatch, Summary};
use crate::format::{Malformed, Parsed};
use crate::ids::{Offset, TopicPartition};
use crate::state::Partition;
use crate::store::{Read, Rows, rows_of};
use crate::{Reason, Result};
use std::ops::Range;

const KEYS_PER_SCAN: u32 = 256;
const PAGES_PER_SCAN: u32 = 8;
/// A scan reads segments up to this many bytes, or one segment if that is larger.
pub(super) const BYTES_PER_SCAN: u64 = 1 << 20;

/// How a host drives a scan: the first two steps inside the storage transaction in which it started.
pub trait Scanner {
    /// The reads that find the segments. None if the journal had everything.
    fn index_reads(&self) -> Vec<Read>;
    /// Takes the answers to those, and returns the read that gives the segments that are needed, if any are.
    fn choose(&mut self, answers: &[Rows]) -> Vec<Read>;
    /// Takes the value of each of those segments in turn, inside the transaction or after it.
    fn feed(&mut self, value: &[u8]);
}

/// The offsets that a scan is about, and which of them were aborted.
#[derive(Debug)]
pub struct Window {
    pub offsets: Range<Offset>,
    pub(super) aborted: Vec<Aborted>,
}

impl Window {
    pub fn overlaps(&self, batch: &Batch) -> bool {
        batch.base() < self.offsets.end && self.offsets.start < batch.end()
    }

    pub fn encloses(&self, offsets: &Range<Offset>) -> bool {
        self.offsets.start <= offsets.start && offsets.end <= self.offsets.end
    }

    pub fn has_aborted(&self, offsets: &Range<Offset>) -> bool {
        self.aborted.iter().any(|aborted| aborted.overlaps(offsets.start, offsets.end))
    }

    /// Whether the batch has records for a reader.
    pub fn shows(&self, batch: &Batch) -> bool {
        self.overlaps(batch)
            && !batch.is_control()
            && !(batch.is_transactional() && self.aborted.iter().any(|aborted| aborted.covers(batch)))
    }
}

pub enum Flow {
    Continue,
    StopAt(Offset),
}

/// What a scan is for.
pub trait ScanVisitor {
    /// Deals with a segment by its key alone, if it can.
    fn pass(&mut self, _segment: &Summary, _window: &Window) -> bool {
        false
    }

    /// Sees every batch of each segment that is read, those outside the window too.
    fn visit(&mut self, stamped: &StampedBatch, window: &Window) -> Parsed<Flow>;
}

#[derive(Debug)]
pub struct Scan {
    place: TopicPartition,
    window: Window,
    /// Everything before this has been dealt with.
    position: Offset,
    /// Where the segments end and the tail begins.
    folded: Offset,
    /// The offsets whose aborted transactions are in pages, if they matter to this scan.
    paged: Range<Offset>,
    budget_bytes: u64,
    /// The segments to be fed, of which the first `fed` have been.
    pub chosen: Vec<Summary>,
    fed: usize,
    /// Whether the visitor has called a halt.
    pub stopped: bool,
    /// Where the damage that starts at `position` ends.
    damaged_to: Option<Offset>,
}

impl Scan {
    /// Starts a scan of `offsets`, which may get through only the first of them. One that starts in the tail is
    /// finished at once.
    pub fn start(
        (place, partition): (TopicPartition, &Partition),
        offsets: Range<Offset>,
        hide_aborted: bool,
        budget_bytes: u64,
        visitor: &mut dyn ScanVisitor,
    ) -> Self {
        let from = offsets.start;
        let matters = |aborted: &&Aborted| hide_aborted && aborted.overlaps(from, offsets.end);
        let aborted = partition.aborted.iter().filter(matters).copied().collect();
        let paged_to = if hide_aborted { partition.aborted_from.min(offsets.end) } else { Offset(0) };
        let mut scan = Self {
            place,
            window: Window { offsets, aborted },
            position: from,
            folded: partition.folded,
            paged: from.max(partition.cleanup.compacted)..paged_to,
            budget_bytes: budget_bytes.min(BYTES_PER_SCAN),
            chosen: Vec::new(),
            fed: 0,
            stopped: false,
            damaged_to: None,
        };
        if from >= partition.folded && scan.is_under_way() {
            scan.walk(&partition.tail, partition.folded..partition.end, visitor);
        }
        scan
    }

    fn is_under_way(&self) -> bool {
        self.position < self.window.offsets.end && !self.stopped && self.damaged_to.is_none()
    }

    pub fn index_reads(&self) -> Vec<Read> {
        let mut reads = Vec::new();
        if self.is_under_way() {
            reads.push(Read::keys(KeyPrefix::Segments.from(self.place, self.position), KEYS_PER_SCAN));
            if !self.paged.is_empty() {
                reads.push(Read::values(KeyPrefix::Aborted.from(self.place, self.paged.start), PAGES_PER_SCAN));
            }
        }
        reads
    }

    pub fn choose(&mut self, answers: &[Rows], visitor: &mut dyn ScanVisitor) -> Vec<Read> {
        if self.is_under_way() {
            self.take_pages(rows_of(answers, 1));
        }
        if self.is_under_way() {
            self.take_keys(rows_of(answers, 0), visitor);
        }
        let (Some(first), Some(last)) = (self.chosen.first(), self.chosen.last()) else { return Vec::new() };
        // The value of a stray key among them ends this scan, as damage would. The next one starts beyond it.
        vec![Read::values(first.key()..key::only(&last.key()).end, self.chosen.len() as u32)]
    }

    /// How much is to be fed, as far as it is within the budget. A damaged key can claim any size.
    pub fn chosen_bytes(&self) -> usize {
        self.chosen.iter().map(|segment| segment.bytes).sum::<u64>().min(self.budget_bytes) as usize
    }

    /// Narrows the window to the offsets whose aborted transactions are known.
    fn take_pages(&mut self, pages: &[Vec<u8>]) {
        let mut known_to = self.paged.start;
        let mut hole_to = self.paged.end;
        for page in pages.iter().filter_map(|page| Page::open(page).ok()).filter(|page| page.place == self.place) {
            if page.from > known_to {
                hole_to = hole_to.min(page.from);
                break;
            }
            known_to = known_to.max(page.to);
            self.window.aborted.extend_from_slice(&page.transactions);
        }
        if known_to < self.paged.end {
            self.window.offsets.end = known_to;
            self.damaged_to = (known_to == self.position).then_some(hole_to);
        }
    }

    fn take_keys(&mut self, keys: &[Vec<u8>], visitor: &mut dyn ScanVisitor) {
        let end = self.window.offsets.end.min(self.folded);
        let (mut covered, mut hole_to, mut bytes) = (self.position, self.folded, 0);
        let mut segments = keys.iter().filter_map(|key| Summary::from_key(key).ok()).peekable();
        while let Some(segment) = segments.next() {
            if segment.offsets.start > covered {
                hole_to = hole_to.min(segment.offsets.start);
                break;
            }
            // One of two overlapping segments was written with a frame that has been lost since, and there is no telling which.
            if let Some(overlapping) = segments.peek().filter(|next| next.offsets.start < segment.offsets.end) {
                hole_to = hole_to.min(overlapping.offsets.end);
                break;
            }
            let fits = bytes + segment.bytes <= self.budget_bytes;
            if covered >= end || !(fits || self.chosen.is_empty()) {
                break;
            }
            covered = covered.max(segment.offsets.end);
            if self.chosen.is_empty() && visitor.pass(&segment, &self.window) {
                self.position = covered.min(end);
            } else {
                bytes += segment.bytes;
                self.chosen.push(segment);
            }
        }
        if covered == self.window.offsets.start {
            self.damaged_to = Some(hole_to);
        }
    }

    pub fn feed(&mut self, value: &[u8], visitor: &mut dyn ScanVisitor) {
        let Some(segment) = self.chosen.get(self.fed).filter(|_| self.is_under_way()).cloned() else { return };
        self.fed += 1;
        match segment.open(value) {
            Ok(batches) => self.walk(&batches, segment.offsets, visitor),
            Err(Malformed) => self.damaged_to = Some(segment.offsets.end),
        }
    }

    fn walk(&mut self, batches: &[u8], offsets: Range<Offset>, visitor: &mut dyn ScanVisitor) {
        let end = offsets.end;
        match self.visit_all(batches, offsets, visitor) {
            Ok(Flow::Continue) => self.position = end.min(self.window.offsets.end),
            Ok(Flow::StopAt(offset)) => (self.position, self.stopped) = (offset.max(self.position), true),
            // Nonsense under a good checksum. The visitor may have taken part of it, so none of the scan counts.
            Err(Malformed) => (self.position, self.damaged_to) = (self.window.offsets.start, Some(end)),
        }
    }

    fn visit_all(&self, mut batches: &[u8], mut offsets: Range<Offset>, visitor: &mut dyn ScanVisitor) -> Parsed<Flow> {
        while !batches.is_empty() {
            let stamped = StampedBatch::parse(&mut batches)?;
            if stamped.batch.base() < offsets.start || stamped.batch.end() > offsets.end {
                return Err(Malformed);
            }
            offsets.start = stamped.batch.end();
            if let stop @ Flow::StopAt(_) = visitor.visit(&stamped, &self.window)? {
                return Ok(stop);
            }
        }
        Ok(Flow::Continue)
    }

    /// How far the scan got, unless it met any damage.
    pub fn reached_undamaged(&self) -> Result<Offset> {
        let damage = |end| Err(Reason::BadSegment.at(self.place).offset(self.position).next_offset(end));
        self.damaged_to.map_or(Ok(self.position), damage)
    }

    /// How far the scan got. Damage is an error only for the scan that starts at it, so what lies before is delivered.
    pub fn reached(&self) -> Result<Offset> {
        if self.position == self.window.offsets.start { self.reached_undamaged() } else { Ok(self.position) }
    }
}
