//! The steps that tasks are made of. Each is one storage transaction, and says what follows it.

use crate::Result;
use crate::format::key::KeyPrefix;
use crate::format::segment::Summary;
use crate::ids::{Offset, Time, TopicPartition};
use crate::read::{Scan, ScanVisitor};
use crate::state::{Change, CleanupProgress, CleanupStats, State};
use crate::store::{Read, Rows, rows_of};
use crate::write::Draft;

#[derive(Default)]
pub enum Step {
    /// Checks that the job is still due, and claims the task.
    #[default]
    Begin,
    /// Another handle has the claim.
    Wait,
    Scan(Box<dyn ScanStep>),
    Write(Box<dyn WriteStep>),
    /// A scan has met damage, or has lost its topic.
    GiveUp,
    End(Ending),
}

/// How a task ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// The job has got further, and needs another task.
    More,
    /// The segments that the task read have been replaced since, so nothing was written.
    Overtaken,
}

pub const DONE: Step = Step::End(Ending::Done);
pub const MORE: Step = Step::End(Ending::More);

/// An error of either kind of step is damage, or says that the topic has been deleted.
pub trait ScanStep: ScanVisitor {
    /// Begins an attempt, which may follow one that failed halfway.
    fn start(&mut self, state: &State, now: Time) -> Result<Scan>;
    fn finish(self: Box<Self>, scan: Scan) -> Result<Step>;
}

pub trait WriteStep {
    fn reads(&self) -> Vec<Read> {
        Vec::new()
    }

    /// Leaves the step as it was, since the commit may fail and be decided again.
    fn write(&self, draft: &mut Draft, answers: &[Rows]) -> Result<Step>;
}

/// The segments that a scan has read, and the batches that are to take their place.
#[derive(Default)]
pub struct Replacement {
    pub inputs: Vec<Summary>,
    pub batches: Vec<u8>,
}

impl Replacement {
    pub fn input_bytes(&self) -> u64 {
        self.inputs.iter().map(|input| input.bytes).sum()
    }

    pub fn span(&self) -> Option<(TopicPartition, std::ops::Range<Offset>)> {
        let (first, last) = (self.inputs.first()?, self.inputs.last()?);
        Some((first.place, first.offsets.start..last.offsets.end))
    }

    /// The read that [`is_current`](Self::is_current) needs.
    pub fn reads(&self) -> Vec<Read> {
        let keys = self.span().map(|(place, offsets)| KeyPrefix::Segments.within(place, offsets));
        keys.map(|keys| Read::keys(keys, self.inputs.len() as u32 + 1)).into_iter().collect()
    }

    /// Whether the inputs are still what is stored.
    pub fn is_current(&self, answers: &[Rows]) -> bool {
        let keys = rows_of(answers, 0);
        keys.len() == self.inputs.len()
            && self.inputs.iter().zip(keys).all(|(input, key)| input.key().as_bytes() == key)
    }

    pub fn store(&self, draft: &mut Draft) {
        let Some((place, offsets)) = self.span() else { return };
        let mut output = Summary::of(place, offsets.clone(), &self.batches);
        draft.sink.delete(KeyPrefix::Segments.within(place, offsets));
        output.put(&self.batches, draft.sink);
        let freed = self.input_bytes().saturating_sub(output.bytes);
        draft.update_cleanup(place, &|stats, _| stats.segment_bytes = stats.segment_bytes.saturating_sub(freed));
        draft.count_saved(place, output.saved_bytes, self.inputs.iter().map(|input| input.saved_bytes).sum());
    }
}

impl Draft<'_> {
    /// Stores whichever of the two `update` changes.
    pub(super) fn update_cleanup(
        &mut self,
        place: TopicPartition,
        update: &dyn Fn(&mut CleanupStats, &mut CleanupProgress),
    ) {
        let Ok(partition) = self.state.partition(place) else { return };
        let before = (partition.cleanup, partition.progress);
        let (mut stats, mut progress) = before;
        update(&mut stats, &mut progress);
        if stats != before.0 {
            self.emit(Change::CleanupStats(place, stats));
        }
        if progress != before.1 {
            self.emit(Change::CleanupProgress(place, progress));
        }
    }
}
