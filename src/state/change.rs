//! The changes that frames and checkpoints are made of.
//!
//! The handle that decides a change and the handles that replay it run the same [`State::apply`], so they cannot drift
//! apart. A change records a result, never a request: the rules can be revised without touching stored logs.

use super::{
    AppendMark, Claim, CleanupProgress, CleanupStats, ClockJump, Copied, Cursor, Histories, Index, Lifecycle, State,
    Topic, Transaction,
};
use super::{Counters, Ending, GroupOffset, Member, OffsetCommit, Partition, Producer, Reserve, Session, Settings};
use crate::format::envelope;
use crate::ids::{BackupId, HistoryId, MemberId, Offset, Pid, Sequence, Time, Token, TopicId, TopicPartition};
use crate::limits::{PARTITIONS_PER_LOG, PARTITIONS_PER_TOPIC};
use serde::{Deserialize, Serialize};

/// The order of the variants, and of every field below them, is the stored format. A released variant never changes,
/// and nor does its effect. To store something more, add a variant just before `Unknown`.
#[derive(Debug, Serialize, Deserialize)]
pub enum Change {
    Counters(Counters),
    Reserve(Reserve),
    Session(Token, Option<Session>),

    TopicCreated {
        id: TopicId,
        name: String,
        partitions: u32,
        settings: Settings,
    },
    TopicConfigured(TopicId, Settings),
    TopicDeleted(TopicId),
    /// Only in format 1. A cursor is now an entry.
    Mirrored {
        topic: TopicId,
        key: String,
        next: Offset,
    },

    /// Only in a checkpoint.
    Partition(TopicPartition, Box<Partition>),
    /// The batch itself follows in a `Tail`, or goes to a segment with a `Flushed`.
    Appended {
        place: TopicPartition,
        records: u32,
        bytes: u32,
        transaction: Option<Pid>,
    },
    Marked {
        place: TopicPartition,
        pid: Pid,
        committed: bool,
        bytes: u32,
    },
    Tail(TopicPartition, #[serde(with = "serde_bytes")] Vec<u8>),
    Flushed {
        place: TopicPartition,
        bytes: u64,
    },
    Trimmed(TopicPartition, Offset),
    CleanupStats(TopicPartition, CleanupStats),

    Producer(Pid, Option<Box<Producer>>),
    Used(Pid),
    Sequenced(Pid, TopicPartition, Sequence),
    Begun(Pid, Transaction),
    Wrote {
        pid: Pid,
        writes: u64,
        consumed: Option<Vec<OffsetCommit>>,
    },
    Ended(Pid, Ending),

    Member(String, MemberId, Option<Member>),
    GroupOffset(String, TopicPartition, GroupOffset),
    GroupDeleted(String),

    // Format 1 ends here.
    ClockJumpedBack(ClockJump),
    ClockCaughtUp,
    /// Only in a checkpoint.
    ClockLatest(Time),
    Entry(String, #[serde(with = "serde_bytes")] Vec<u8>),
    /// From the first key up to the second.
    EntriesDeleted(String, String),
    /// The partition's next records are written under this history.
    History(TopicPartition, HistoryId),
    /// Only in a checkpoint.
    Histories(TopicPartition, Histories),
    Copied(TopicPartition, Copied),

    AppendMark(AppendMark),
    CleanupProgress(TopicPartition, CleanupProgress),
    Claim(Option<Claim>),
    /// Whether a deleted topic still has values in the store.
    TopicHasRemains(TopicId, bool),

    /// Opens a checkpoint and its frame, with a checksum of the rest of the checkpoint. Without it, folds on two forks
    /// could write the same frame, and a handle that had read one would take the other for it.
    Folded([u8; 4]),

    /// When a backup last renewed its lease, or `None` once that has ended.
    BackupLease(BackupId, Option<Time>),

    /// Written only for a topic that is closed, expires or is a fork.
    Lifecycle(TopicId, Lifecycle),

    /// Turns a topic's index on or off. Either way, its partitions are left with no run.
    Indexed(TopicId, bool),
    Index(TopicPartition, Index),

    /// How many bytes compression saves in all of a partition's segments.
    Compressed(TopicPartition, u64),

    /// Stands for any variant that a later release has added. Never written.
    #[serde(other)]
    Unknown,
}

impl State {
    /// Returns `None` if the change does not fit the state, which only damage can bring about.
    pub fn apply(&mut self, change: Change, now: Time) -> Option<()> {
        self.changed.note(&change);
        self.append_clock.advance_to(now);
        let stamp = self.append_clock.latest;
        self.clock.latest = self.clock.latest.max(now);
        match change {
            Change::Counters(counters) => self.counters = counters,
            Change::Reserve(reserve) => self.reserve = reserve,
            Change::Session(token, Some(session)) => self.sessions.insert(token, session),
            Change::Session(token, None) => drop(self.sessions.remove(&token)),

            Change::TopicCreated { id, name, partitions, settings } => {
                self.has_room_for(partitions).then_some(())?;
                self.partition_count += partitions as usize;
                self.topic_ids.insert(name.clone(), id);
                let partitions = (0..partitions).map(|_| Partition::default()).collect();
                self.topics.insert(id, Topic { name, settings, partitions, ..Topic::default() });
            }
            Change::TopicConfigured(id, settings) => self.topics.get_mut(&id)?.settings = settings,
            Change::TopicDeleted(id) => self.forget_topic(id),
            Change::Mirrored { topic, key, next } => {
                self.apply(Cursor { next, ..Cursor::default() }.store(topic, &key), now)?;
            }

            Change::Partition(place, partition) => {
                self.append_clock.advance_to(partition.appended_at);
                *self.partition_mut(place)? = *partition;
                self.check_order(place)?;
            }
            Change::Appended { place, records, bytes, transaction } => {
                if self.partition_mut(place)?.append(records, bytes, transaction, stamp) {
                    self.transaction_mut(transaction?)?.places.push(place);
                }
                self.update_waiting(place, now);
            }
            Change::Marked { place, pid, committed, bytes } => {
                self.partition_mut(place)?.mark(pid, committed, bytes, stamp)?;
                self.update_waiting(place, now);
            }
            Change::Tail(place, entries) => self.partition_mut(place)?.tail.extend_from_slice(&entries),
            Change::Flushed { place, bytes } => self.partition_mut(place)?.flush(bytes),
            Change::Trimmed(place, start) => {
                self.partition_mut(place)?.trim(start);
                self.check_order(place)?;
                self.update_waiting(place, now);
            }
            Change::CleanupStats(place, cleanup) => {
                self.partition_mut(place)?.cleanup = cleanup;
                self.check_order(place)?;
            }

            Change::Producer(pid, Some(producer)) => {
                self.expect_deadline(producer.next_deadline());
                self.producers.insert(pid, *producer);
            }
            Change::Producer(pid, None) => drop(self.producers.remove(&pid)),
            Change::Used(pid) => self.producers.get_mut(&pid)?.used_at = self.clock.start(now),
            Change::Sequenced(pid, place, next) => self.producers.get_mut(&pid)?.sequences.insert(place, next),
            Change::Begun(pid, transaction) => {
                self.expect_deadline(Some(transaction.deadline));
                self.producers.get_mut(&pid)?.transaction = Some(transaction);
            }
            Change::Wrote { pid, writes, consumed } => {
                let transaction = self.transaction_mut(pid)?;
                transaction.writes = transaction.writes.saturating_add(writes);
                if let Some(consumed) = consumed {
                    transaction.consumed = consumed;
                }
            }
            Change::Ended(pid, ending) => {
                let producer = self.producers.get_mut(&pid)?;
                producer.ended = Some((producer.transaction.take()?.number, ending));
            }

            Change::Member(group, id, Some(member)) => self.put_member(group, id, member),
            Change::Member(group, id, None) => self.remove_member(&group, id)?,
            Change::GroupOffset(group, place, group_offset) => self.put_group_offset(group, place, group_offset),
            Change::GroupDeleted(group) => drop(self.groups.remove(&group)),

            Change::ClockJumpedBack(jump) => self.jump_back(jump),
            Change::ClockCaughtUp => self.undo_jump(now)?,
            Change::ClockLatest(latest) => self.clock.latest = latest,
            Change::Entry(key, body) => self.entries.pending.insert(key, body),
            Change::EntriesDeleted(start, end) => self.entries.delete(start..end),
            Change::History(place, history) => self.partition_mut(place)?.continue_under(history),
            Change::Histories(place, histories) => self.partition_mut(place)?.histories = histories,
            Change::Copied(place, copied) => self.partition_mut(place)?.copied = Some(copied),

            Change::AppendMark(mark) => self.append_clock.add(mark),
            Change::CleanupProgress(place, progress) => {
                self.partition_mut(place)?.progress = progress;
                self.check_order(place)?;
            }
            Change::Claim(claim) => self.claim = claim,
            Change::TopicHasRemains(id, true) => {
                (id < self.counters.next_topic && self.topics.get(&id).is_none()).then_some(())?;
                self.deleted_topics.insert(id, ());
            }
            Change::TopicHasRemains(id, false) => drop(self.deleted_topics.remove(&id)),

            Change::Folded(_) => {}
            Change::BackupLease(id, renewed_at) => self.put_backup_lease(id, renewed_at),
            Change::Lifecycle(id, lifecycle) => self.set_lifecycle(id, lifecycle)?,
            Change::Indexed(id, is_indexed) => self.set_indexed(id, is_indexed)?,
            Change::Index(place, index) => self.set_index(place, index)?,
            Change::Compressed(place, saved_bytes) => self.partition_mut(place)?.saved_bytes = saved_bytes,
            Change::Unknown => return None,
        }
        Some(())
    }

    /// The changes that build this state from nothing, encoded.
    pub fn snapshot(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let mut put = |change: Change| envelope::put(&mut out, &change);
        // The jumps come before the timers, so that loading them restarts none.
        self.clock.jumps.iter().for_each(|jump| put(Change::ClockJumpedBack(jump.clone())));
        put(Change::Counters(self.counters));
        put(Change::Reserve(self.reserve));
        for (&id, topic) in self.topics.iter() {
            let (name, settings) = (topic.name.clone(), topic.settings.clone());
            put(Change::TopicCreated { id, name, partitions: topic.partitions.len() as u32, settings });
            if topic.lifecycle != Lifecycle::default() {
                put(Change::Lifecycle(id, topic.lifecycle));
            }
            if topic.is_indexed {
                put(Change::Indexed(id, true));
            }
            for (place, partition) in topic.places(id).filter(|(_, partition)| partition.end > Offset(0)) {
                put(Change::Partition(place, Box::new(partition.clone())));
                if partition.progress != CleanupProgress::default() {
                    put(Change::CleanupProgress(place, partition.progress));
                }
                if partition.index != Index::default() {
                    put(Change::Index(place, partition.index.clone()));
                }
                if partition.saved_bytes > 0 {
                    put(Change::Compressed(place, partition.saved_bytes));
                }
                put(Change::Histories(place, partition.histories.clone()));
                partition.copied.into_iter().for_each(|copied| put(Change::Copied(place, copied)));
            }
        }
        for (key, body) in self.entries.pending.iter() {
            put(Change::Entry(key.clone(), body.clone()));
        }
        // The marks come after the partitions, whose stamps would clear them.
        self.append_clock.marks.iter().for_each(|&mark| put(Change::AppendMark(mark)));
        self.claim.iter().for_each(|&claim| put(Change::Claim(Some(claim))));
        self.backups.iter().for_each(|lease| put(Change::BackupLease(lease.id, Some(lease.renewed_at))));
        self.deleted_topics.iter().for_each(|(&id, ())| put(Change::TopicHasRemains(id, true)));
        for (&pid, producer) in self.producers.iter() {
            put(Change::Producer(pid, Some(Box::new(producer.clone()))));
        }
        for (&token, session) in self.sessions.iter() {
            put(Change::Session(token, Some(session.clone())));
        }
        for (name, group) in self.groups.iter() {
            for (&id, member) in group.members.iter() {
                put(Change::Member(name.clone(), id, Some(member.clone())));
            }
            for (&place, &group_offset) in group.offsets.iter() {
                put(Change::GroupOffset(name.clone(), place, group_offset));
            }
        }
        put(Change::ClockLatest(self.clock.latest));
        out
    }

    pub fn has_room_for(&self, partitions: u32) -> bool {
        (1..=PARTITIONS_PER_TOPIC).contains(&partitions)
            && self.partition_count + partitions as usize <= PARTITIONS_PER_LOG
    }

    fn check_order(&mut self, place: TopicPartition) -> Option<()> {
        self.partition_mut(place)?.is_in_order().then_some(())
    }

    fn transaction_mut(&mut self, pid: Pid) -> Option<&mut Transaction> {
        self.producers.get_mut(&pid)?.transaction.as_mut()
    }

    pub(super) fn expect_deadline(&mut self, deadline: Option<Time>) {
        self.quiet_until = self.quiet_until.min(deadline.unwrap_or(self.quiet_until));
    }

    fn forget_topic(&mut self, id: TopicId) {
        if let Some(topic) = self.topics.remove(&id) {
            self.partition_count -= topic.partitions.len();
            self.topic_ids.remove(&topic.name);
            self.count_fork(topic.lifecycle.source, -1);
            self.changed.add_topic(id, &topic);
        }
        Topic::entry_keys(id).into_iter().for_each(|keys| self.entries.delete(keys));
        for producer in self.producers.values_mut() {
            producer.sequences.retain(|place, _| place.topic != id);
        }
        self.forget_group_offsets(id);
    }
}
