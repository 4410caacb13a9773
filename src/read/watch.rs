//! What could change an answer with no handle writing anything.

use crate::ids::{LockId, Time};
use crate::state::{Group, Partition, State, earliest};
use serde::Serialize;

/// If `due_at` has passed, or one of `locks` is free, the host should say so in a write and then ask again.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Watch {
    /// The answer has nothing new for the caller, who may as well wait for a change.
    pub idle: bool,
    pub due_at: Option<Time>,
    pub locks: Vec<LockId>,
}

impl Watch {
    pub(super) fn add(&mut self, deadline: Option<Time>, lock: Option<LockId>) {
        self.due_at = earliest(self.due_at, deadline);
        if let Some(lock) = lock.filter(|lock| !self.locks.contains(lock)) {
            self.locks.push(lock);
        }
    }

    pub(super) fn add_transactions(&mut self, state: &State, partition: &Partition) {
        for producer in partition.open.iter().filter_map(|run| state.producers.get(&run.pid)) {
            self.add(producer.next_deadline(), producer.transaction.as_ref().and_then(|open| open.lock));
        }
    }

    pub(super) fn add_members(&mut self, group: &Group, except: Option<LockId>) {
        self.add(group.next_deadline(), None);
        group.members.values().filter(|member| member.lock != except).for_each(|member| self.add(None, member.lock));
    }
}
