//! The end of a run. The faults stop, and everything has to come to rest in a bounded number of steps.

use crate::reader::Reader;
use crate::rig::{Host, Store};
use crate::tally::Path;
use crate::world::World;
use fencelog::format::aborted::Page;
use fencelog::format::segment::Summary;
use fencelog::ids::{LockId, Token, TopicPartition};
use fencelog::read::{FetchQuery, Want};
use fencelog::write::{Call, Join, Room};
use fencelog::{Isolation, Reason};
use std::collections::BTreeSet;

/// Longer than any timeout, lease or age limit of the workload.
const AGES_MS: u64 = 10_000;
const STEPS_PER_ROUND: usize = 1000;

impl World {
    pub fn settle(&mut self) {
        self.trace(format_args!("the faults stop"));
        self.climate.stop_faults();
        (self.capacity_bytes, self.clock_ms) = (None, self.model.latest_ms.max(self.clock_ms));
        self.handles.iter_mut().for_each(|handle| handle.skew_ms = 0);

        self.settle_requests();
        self.settle_groups();
        self.settle_housekeeping();
        let mut new_handle = Host::new(false);
        for place in self.model.places().collect::<Vec<_>>() {
            self.read_whole(&mut new_handle, place);
        }
        self.check_nothing_is_left_behind();
        self.check_indexes_at_rest(&mut new_handle);
    }

    fn settle_requests(&mut self) {
        while !self.network.is_empty() {
            self.deliver_any();
        }
        for client in 0..self.clients.len() {
            self.transmit(client);
            assert!(self.clients[client].unanswered.is_none(), "a request is answered at its next attempt");
        }
    }

    /// The members that are still alive poll a few times, and then own everything between them.
    fn settle_groups(&mut self) {
        let is_live = |join_call: &&Join| join_call.topics.iter().all(|topic| self.model.topics.contains_key(topic));
        let consumers = self.clients.iter().map(|client| client.consumer.as_ref().filter(is_live).cloned());
        let alive: Vec<(usize, Join)> =
            consumers.enumerate().filter_map(|(client, join_call)| Some((client, join_call?))).collect();
        for member in self.model.members.keys().copied().collect::<Vec<_>>() {
            if alive.iter().all(|(_, join_call)| join_call.member != member) {
                self.send(0, Call::Released(LockId(member.0)).into());
            }
        }
        for _ in ["joining", "letting go", "claiming"] {
            alive.iter().for_each(|(client, join_call)| self.send(*client, Call::Join(join_call.clone()).into()));
        }
        self.model.check_balanced();
        for (client, join_call) in alive {
            self.send(client, Call::Leave(join_call.group, join_call.member).into());
        }
    }

    fn settle_housekeeping(&mut self) {
        // All that is stored has to run out just the same if the clock turns out to have been far ahead.
        if self.random.one_in(2) {
            self.model.tally.reach(Path::SettledUnderFutureTimes);
            self.clock_ms -= 1000 * AGES_MS;
            self.expire(0);
        }
        // Transactions time out, and then their markers grow old too.
        for _ in 0..2 {
            self.clock_ms += AGES_MS;
            self.expire(0);
        }
        // The second round finds what compaction has left for retention.
        for _ in 0..2 {
            let now = self.now(0);
            self.handles[0].round = self.handles[0].host.engine.plan(now, true);
            let mut steps = 0;
            while self.handles[0].round.is_some() {
                self.housekeep(0);
                steps += 1;
                assert!(steps < STEPS_PER_ROUND, "a round comes to an end");
            }
        }
        self.model.judge_ages(self.now(0));
        assert_eq!(self.observer.engine.next_due_at(self.now(0), true), None, "an idle log needs no timer");
        assert!(self.observer.engine.plan(self.now(0), false).is_none(), "an idle log does no I/O");
    }

    fn read_whole(&mut self, host: &mut Host, place: TopicPartition) {
        for isolation in [Isolation::ReadCommitted, Isolation::ReadUncommitted] {
            let want = Want::Records;
            let query = FetchQuery {
                place,
                want,
                isolation,
                from: None,
                until: None,
                max_bytes: u32::MAX,
                purged: None,
                seen: None,
                ends_if_closed: None,
            };
            let mut reader = Reader { query, keys: BTreeSet::new() };
            while !self.fetch(host, &mut reader).expect("a whole partition can be read").0.finished {}
        }
        self.model.check_at_rest(place);
    }

    fn check_nothing_is_left_behind(&mut self) {
        let segments: Vec<_> =
            self.store.keys('s').iter().map(|key| Summary::from_key(key.as_bytes()).unwrap()).collect();
        for own in segments.chunk_by(|one, next| one.place == next.place) {
            let (place, first) = (own[0].place, &own[0]);
            let partition = self.model.partition(place).expect("a deleted topic leaves no segment");
            assert!(first.offsets.end.0 > partition.start, "{first:?} is trimmed and should have been deleted");
            assert!(own.windows(2).all(|pair| pair[0].offsets.end == pair[1].offsets.start), "segments tile: {own:?}");
            if let Some(limit) = self.model.topics[&place.topic].retention.bytes
                && first.offsets.end.0 <= self.model.droppable_below(place)
            {
                assert!(
                    own[1..].iter().map(|segment| segment.bytes).sum::<u64>() <= limit,
                    "{first:?} is over the limit"
                );
            }
        }
        assert_eq!(self.store.keys('w'), [""; 0], "compaction leaves no scratch page");
        for key in self.store.keys('a') {
            assert!(self.model.partition(Page::open(&self.store.0[&key]).unwrap().place).is_ok(), "{key} is an orphan");
        }
        self.model.tally.reach_if(segments.iter().any(|segment| segment.saved_bytes > 0), Path::CompressedSegment);
        let entry_bytes: u64 = segments.iter().map(|segment| segment.bytes - segment.saved_bytes).sum();
        let expected = entry_bytes + (self.store.bytes('j') + self.store.bytes('c')) as u64;
        assert_eq!(self.observer.inventory(&self.store).unwrap().stored_bytes, expected, "the log knows its own size");
    }

    /// The log is cleared, and perhaps another takes its place. No handle of the first may touch either.
    pub fn reset(&mut self) {
        let now = self.now(0);
        self.handles.iter_mut().for_each(|handle| handle.host.catch_up(&self.store).unwrap());
        self.store = Store::default();
        if self.random.one_in(2) {
            Host::new(false).open(&mut self.store, Token([1, 2, 3, 4]), now).unwrap();
        }
        for handle in &mut self.handles {
            let opened = handle.host.open(&mut self.store, Token::default(), now).err();
            let written = handle.host.write(&self.store, &[], now, Room::Plenty).err();
            assert_eq!([opened, written], [Reason::LogReset; 2].map(|reason| Some(reason.into())));
            self.model.tally.refusal(Reason::LogReset);
        }
    }
}
