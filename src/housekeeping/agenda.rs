//! Deciding where there is work.

use super::round::{Round, Step};
use crate::ids::{Place, Time};
use crate::state::{Partition, Settings, State, earliest};
use crate::table::Table;

/// A commit looks at the partitions that it touched. This often, it looks at all of them.
const SURVEY_INTERVAL_MS: u64 = 1000;
/// Work that nobody asked for waits until it is worth a write: until a limit has been passed by this fraction of itself.
const SLACK_DIVISOR: u64 = 8;
const WEIGH_MIN_BYTES: u64 = 1 << 10;
const COMPACT_MIN_BYTES: u64 = 256 << 10;

#[derive(Debug, Default)]
pub struct Agenda {
    pub suspects: Table<Place, ()>,
    surveyed_at: Option<Time>,
}

impl Agenda {
    /// The work that is due. A `thorough` round leaves no slack, and ends by dropping dead records from the journal.
    pub fn plan(&mut self, state: &State, now: Time, thorough: bool) -> Option<Round> {
        let mut places = std::mem::take(&mut self.suspects).keys_where(|()| true);
        if thorough || self.surveyed_at.is_none_or(|at| at.0.abs_diff(now.0) >= SURVEY_INTERVAL_MS) {
            self.surveyed_at = Some(now);
            places = state.partitions().map(|(place, _)| place).collect();
        }
        let subjects = || places.iter().filter_map(|&place| Subject::of(state, place));

        // The last step runs first: what frees space goes ahead of what needs it.
        let mut steps = Vec::new();
        for subject in subjects().filter(|subject| subject.is_due_for_compaction(now, thorough)) {
            steps.push((subject.place, Step::Flush));
        }
        for subject in subjects() {
            if subject.is_due_for_retention(state, now, thorough) {
                steps.push((subject.place, Step::Weigh));
            }
            if subject.partition.has_dead_segments() {
                steps.push((subject.place, Step::Reclaim));
            }
        }
        let dead_tail = |subject: &Subject| !steps.is_empty() || subject.partition.start > subject.partition.folded;
        if thorough && let Some(subject) = subjects().find(dead_tail) {
            steps.insert(0, (subject.place, Step::Fold));
        }
        (!steps.is_empty()).then(|| Round::new(steps))
    }
}

/// When the passing of time alone next makes something due.
pub fn next_due_at(state: &State) -> Option<Time> {
    let subjects = state.partitions().filter_map(|(place, _)| Subject::of(state, place));
    subjects.fold(state.next_deadline(), |due, subject| {
        let expiry = subject.expires_at().filter(|_| subject.may_drop(state));
        earliest(due, earliest(expiry, subject.purges_at()))
    })
}

struct Subject<'a> {
    place: Place,
    partition: &'a Partition,
    settings: &'a Settings,
}

impl<'a> Subject<'a> {
    fn of(state: &'a State, place: Place) -> Option<Self> {
        let topic = state.topics.get(&place.topic)?;
        Some(Self { place, partition: topic.partitions.get(place.partition as usize)?, settings: &topic.settings })
    }

    fn may_drop(&self, state: &State) -> bool {
        state.droppable_below(self.place) > self.partition.start
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.partition.upkeep.oldest_at?.plus(self.settings.retention.ms?))
    }

    fn purges_at(&self) -> Option<Time> {
        Some(self.partition.upkeep.tombstone_at.filter(|_| self.settings.compact)?.plus(self.settings.tombstone_ms))
    }

    fn is_due_for_retention(&self, state: &State, now: Time, thorough: bool) -> bool {
        let (retention, upkeep) = (&self.settings.retention, &self.partition.upkeep);
        let too_old = self.expires_at().is_some_and(|at| at <= now)
            && (thorough || has_rested(upkeep.weighed_at, retention.ms.unwrap_or(0), now));
        let too_large = retention.bytes.is_some_and(|limit| {
            let grown = upkeep.unweighed_bytes >= WEIGH_MIN_BYTES.max(limit / SLACK_DIVISOR);
            self.partition.stored_bytes() > limit && (thorough || grown)
        });
        (too_old || too_large || retention.follows_groups()) && self.may_drop(state)
    }

    /// Waiting until half of a partition is new keeps the cost of compaction proportional to what is written.
    fn is_due_for_compaction(&self, now: Time, thorough: bool) -> bool {
        let (partition, upkeep) = (self.partition, &self.partition.upkeep);
        let grown = upkeep.uncompacted_bytes >= COMPACT_MIN_BYTES.max(partition.stored_bytes() / 2);
        let has_new = partition.stable() > upkeep.compacted.max(partition.start) && (thorough || grown);
        let has_tombstones = self.purges_at().is_some_and(|at| at <= now)
            && (thorough || has_rested(upkeep.compacted_at, self.settings.tombstone_ms, now));
        self.settings.compact && (has_new || has_tombstones)
    }
}

fn has_rested(last_run: Option<Time>, period_ms: u64, now: Time) -> bool {
    last_run.is_none_or(|at| at.0.abs_diff(now.0) >= period_ms / SLACK_DIVISOR)
}
