//! The whole state, for people.

use super::{Bounds, Watch};
use crate::Report;
use crate::ids::{Epoch, MemberId, Offset, Pid, Time, TopicId, TopicPartition};
use crate::journal::Journal;
use crate::state::{Partition, Settings, State};
use serde::{Deserialize, Serialize};

/// Clients of the first release read `topics`, `producers` and `groups`, so what is new has lists of its own.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub stored_bytes: u64,
    pub topics: Vec<(TopicId, String, Vec<Bounds>)>,
    /// Any lower number that is not among `topics` is dead for good.
    pub next_topic: TopicId,
    /// Each producer with its id, and whether it has a transaction open.
    pub producers: Vec<(Pid, Epoch, Option<String>, bool)>,
    pub groups: Vec<(String, Offsets)>,
    /// Why the log is read-only.
    pub damage: Option<Report>,
    /// For each of `topics`, its settings and the bytes in each of its partitions.
    pub settings: Vec<(Settings, Vec<u64>)>,
    /// Each open transaction's start and deadline, and its first offset in each partition that it has written to.
    pub transactions: Vec<(Pid, Time, Time, Offsets)>,
    /// Each member's group, when the member was last active, and the offsets of the partitions that it owns.
    pub members: Vec<(String, MemberId, Time, Offsets)>,
    /// The topics that are indexed by key.
    pub indexed: Vec<TopicId>,
}

type Offsets = Vec<(TopicPartition, Offset)>;

impl From<&Partition> for Bounds {
    fn from(partition: &Partition) -> Self {
        Self { start: partition.start, stable: partition.stable(), end: partition.end }
    }
}

impl Description {
    pub(super) fn of(state: &State, journal: &Journal, watch: &mut Watch) -> Self {
        let mut description = Self {
            stored_bytes: journal.stored_bytes(),
            next_topic: state.counters.next_topic,
            damage: journal.damage.clone().map(crate::Error::report),
            ..Self::default()
        };
        watch.add(state.next_topic_expiry(), None);
        for (&id, topic) in state.topics.iter() {
            description.topics.push((id, topic.name.clone(), topic.partitions.iter().map(Bounds::from).collect()));
            let bytes = topic.partitions.iter().map(Partition::stored_bytes).collect();
            for Partition { cleanup, saved_bytes, .. } in &topic.partitions {
                let segment_bytes = cleanup.segment_bytes.saturating_sub(*saved_bytes);
                description.stored_bytes = description.stored_bytes.saturating_add(segment_bytes);
            }
            description.indexed.extend(topic.is_indexed.then_some(id));
            description.settings.push((topic.settings.clone(), bytes));
        }
        for (&pid, producer) in state.producers.iter() {
            let transaction = producer.transaction.as_ref();
            watch.add(producer.next_deadline(), transaction.and_then(|open| open.lock));
            description.producers.push((pid, producer.epoch, producer.id.clone(), transaction.is_some()));
            let Some(open) = transaction else { continue };
            let mut firsts = Vec::new();
            for &place in &open.places {
                let run = state.partition(place).ok().and_then(|at| at.open.iter().find(|run| run.pid == pid));
                firsts.extend(run.map(|run| (place, run.first)));
            }
            let start = Time(open.deadline.0.saturating_sub(producer.lease.transaction_timeout_ms));
            description.transactions.push((pid, start, open.deadline, firsts));
        }
        for (name, group) in state.groups.iter() {
            let offsets = group.offsets.iter().map(|(&place, group_offset)| (place, group_offset.committed));
            description.groups.push((name.clone(), offsets.collect()));
            for (&id, member) in group.members.iter() {
                let mut owned = Vec::new();
                for (&place, group_offset) in group.offsets.iter() {
                    if group_offset.owner == Some(id) {
                        owned.push((place, group_offset.committed));
                    }
                }
                description.members.push((name.clone(), id, member.active_at, owned));
            }
        }
        description
    }
}
