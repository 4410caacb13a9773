//! A member's look at its group, which writes nothing: an idle member sends no heartbeats.

use super::Watch;
use crate::Result;
use crate::ids::{Generation, MemberId, Offset, Place, TopicId};
use crate::state::State;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize)]
pub struct Poll {
    pub group: String,
    pub member: MemberId,
    pub topics: Vec<TopicId>,
    /// What the member believes it owns, in the order of the last [`Standing`].
    pub held: Vec<Held>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Held {
    pub place: Place,
    pub generation: Generation,
    /// Where its next fetch would start.
    pub position: Offset,
    /// Whether it has handed out records that are not committed yet.
    pub busy: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    /// The member is not in the group, or has a partition to claim or to let go of.
    pub must_join: bool,
    pub owned: Vec<Owned>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Owned {
    pub place: Place,
    pub generation: Generation,
    pub committed: Offset,
    /// How far the member may read.
    pub limit: Offset,
}

impl Poll {
    pub(super) fn answer(&self, state: &State, watch: &mut Watch) -> Result<Standing> {
        self.topics.iter().try_for_each(|&topic| state.topic(topic).map(drop))?;
        let group = state.groups.get(&self.group);
        let Some((group, member)) = group.and_then(|group| Some((group, group.members.get(&self.member)?))) else {
            group.into_iter().for_each(|group| watch.add_members(group, None));
            return Ok(Standing { must_join: true, owned: Vec::new() });
        };
        watch.add_members(group, member.lock);

        let mut standing = Standing::default();
        let mut has_news = false;
        for (&place, cursor) in group.cursors.iter() {
            let held = self.held.binary_search_by_key(&place, |held| held.place).ok().map(|index| self.held[index]);
            let held = held.filter(|held| held.generation == cursor.generation);
            standing.must_join |= cursor.awaits(self.member, held.is_some_and(|held| held.busy));
            if cursor.owner == Some(self.member) {
                let partition = state.partition(place)?;
                let limit = partition.limit(member.isolation);
                watch.add_transactions(state, partition);
                has_news |= held.is_none_or(|held| held.position < limit);
                standing.owned.push(Owned { place, generation: cursor.generation, committed: cursor.committed, limit });
            }
        }
        watch.idle = !(has_news || standing.must_join || standing.owned.len() != self.held.len());
        Ok(standing)
    }
}
