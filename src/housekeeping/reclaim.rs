//! Deleting what no reader can reach: the segments below a partition's start, and all that a deleted topic has left.

use super::step::{DONE, MORE, Step, WriteStep};
use crate::Result;
use crate::format::key::{self, KeyPrefix};
use crate::format::segment::Summary;
use crate::ids::{Offset, TopicId, TopicPartition};
use crate::state::{Change, Partition};
use crate::store::{Read, Rows, rows_of};
use crate::write::{Draft, Room, keys_of_topic};
use std::ops::Range;

const KEYS_PER_STEP: u32 = 512;
/// Deleting takes room too, in SQLite's write-ahead log.
const KEYS_PER_STEP_WHEN_FULL: usize = 16;

impl Partition {
    pub(super) fn has_dead_segments(&self) -> bool {
        self.cleanup.first_segment_end.is_some_and(|end| end <= self.start)
    }
}

pub fn list(range: Range<String>) -> Read {
    Read::keys(range, KEYS_PER_STEP)
}

/// As many of the keys that [`list`] gave as one commit may delete, and whether there may be more.
fn deletable(keys: &[Vec<u8>], room: Room) -> (&[Vec<u8>], bool) {
    let limit = if room == Room::Full { KEYS_PER_STEP_WHEN_FULL } else { KEYS_PER_STEP as usize };
    (&keys[..keys.len().min(limit)], keys.len() >= limit)
}

/// Deletes the first values of `range`, given its [`list`]. Returns false if there were none.
pub fn delete_some(draft: &mut Draft, range: Range<String>, keys: &[Vec<u8>]) -> bool {
    let Some(last) = deletable(keys, draft.room).0.last() else { return false };
    let end = str::from_utf8(last).map(|last| key::only(last).end).ok().filter(|end| range.contains(end));
    draft.sink.delete(range.start..end.unwrap_or(range.end));
    true
}

pub struct Reclaim(pub TopicPartition);

impl WriteStep for Reclaim {
    fn reads(&self) -> Vec<Read> {
        vec![list(KeyPrefix::Segments.from(self.0, Offset(0)))]
    }

    fn write(&self, draft: &mut Draft, answers: &[Rows]) -> Result<Step> {
        let (place, partition) = (self.0, draft.state.partition(self.0)?);
        if !partition.has_dead_segments() {
            return Ok(DONE);
        }
        let (keys, may_be_more) = deletable(rows_of(answers, 0), draft.room);
        let (mut dead_to, mut freed_bytes, mut saved_bytes, mut first_live_end) = (Offset(0), 0, 0, None);
        for segment in keys.iter().filter_map(|key| Summary::from_key(key).ok()) {
            if segment.offsets.end > partition.start {
                first_live_end = Some(segment.offsets.end);
                break;
            }
            (dead_to, freed_bytes) = (segment.offsets.end, freed_bytes + segment.bytes);
            saved_bytes += segment.saved_bytes;
        }
        if dead_to > Offset(0) {
            draft.sink.delete(KeyPrefix::Segments.within(place, Offset(0)..dead_to));
            draft.sink.delete(KeyPrefix::Aborted.within(place, Offset(0)..dead_to));
        }
        let has_more = first_live_end.is_none() && may_be_more && dead_to > Offset(0);
        draft.update_cleanup(place, &|stats, progress| {
            stats.first_segment_end = first_live_end.or(has_more.then_some(dead_to));
            stats.segment_bytes = stats.segment_bytes.saturating_sub(freed_bytes);
            if stats.first_segment_end.is_none() {
                (stats.segment_bytes, progress.small_segments) = (0, 0);
            }
        });
        draft.count_saved(place, 0, saved_bytes);
        Ok(if has_more { MORE } else { DONE })
    }
}

pub struct ReclaimTopic(pub TopicId);

impl WriteStep for ReclaimTopic {
    fn reads(&self) -> Vec<Read> {
        keys_of_topic(self.0).into_iter().map(list).collect()
    }

    fn write(&self, draft: &mut Draft, answers: &[Rows]) -> Result<Step> {
        if draft.state.deleted_topics.get(&self.0).is_none() {
            return Ok(DONE);
        }
        let mut lists = keys_of_topic(self.0).into_iter().zip(answers);
        if lists.any(|(range, keys)| delete_some(draft, range, keys)) {
            return Ok(MORE);
        }
        draft.emit(Change::TopicHasRemains(self.0, false));
        Ok(DONE)
    }
}
