//! Stored values that make no sense though their checksums hold, as a faulty writer would leave them.

use crate::calls::*;
use crate::damage::{read_past_damage, sample};
use crate::member::Member;
use crate::mirrors::mirror;
use crate::rig::{Random, Store, reseal};
use crate::tab::{LOG, Tab};
use fencelog::format::envelope::{Kind, seal};
use fencelog::format::key;
use fencelog::ids::{Time, Token, TopicPartition};
use fencelog::read::Want;
use fencelog::write::{Call, TopicSpec};
use fencelog::{Reason, Retention};

/// Stores a frame with these encoded changes after the tab's last.
pub fn append_frame(tab: &mut Tab, changes: &[u8]) {
    let number = tab.host.engine.frame().plus(1);
    tab.store().0.insert(key::frame(number), seal(Kind::Frame, &(LOG, number, tab.now()), changes));
}

pub fn altered(store: &Store, key: &str, change: impl FnOnce(&mut Vec<u8>)) -> Tab {
    let mut store = store.clone();
    let value = store.0.get_mut(key).unwrap();
    change(value);
    reseal(value);
    if key == "c0" {
        store.0.insert("c1".into(), store.0["c0"].clone());
    }
    Tab::on(store, false)
}

#[test]
fn frame_out_of_place_is_damage() {
    let (store, place) = sample();
    let frames = store.keys('j');
    let repeated = altered(&store, &frames[2], |value| *value = store.0[&frames[1]].clone());
    let foreign =
        altered(&store, &frames[2], |value| *value = seal(Kind::Frame, &(Token([7; 4]), 10_u64, Time(0)), &[]));
    let checkpoint = altered(&store, &frames[2], |value| value[5] = b'c');
    for mut tab in [repeated, foreign, checkpoint] {
        assert_eq!(read_past_damage(&mut tab, from(place, 6)), "6:g BadJournal");
    }
}

#[test]
fn frame_that_ends_in_nonsense_has_no_effect_at_all() {
    let mut tab = Tab::new();
    let [first, second] = tab.topic("t");
    tab.append(first, "a");
    tab.ok(publish(first, "b").and(second, "c"));
    let mut tab = altered(&tab.store(), &tab.puts[0], |value| value.truncate(value.len() - 1));
    assert_eq!(
        [first, second].map(|place| read_past_damage(&mut tab, from(place, 0))),
        ["0:a BadJournal", "BadJournal"]
    );
    assert_eq!(tab.describe().topics[0].2.iter().map(|bounds| bounds.end.0).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn change_that_does_not_fit_the_state_is_damage() {
    const USED: u8 = 15;
    let (mut tab, _) = Tab::with_topic();
    append_frame(&mut tab, &[USED, 9]);
    assert_eq!(reason(tab.write(&[])), Some(Reason::BadJournal));
}

#[test]
fn commit_that_no_handle_could_replay_is_refused() {
    const BEGUN: u8 = 17;
    let (mut tab, place) = Tab::with_topic();
    tab.producer("p");
    // A transaction that claims to have records in a partition that knows nothing of it.
    append_frame(&mut tab, &[BEGUN, 0, 0, 0xff, 0x7f, 0, 0, 1, 0, 0, 0]);
    let fencing = tab.request([publish(place, "a"), open_producer(Some("p")).into()]);
    assert_eq!(reason(tab.write(&[fencing])), Some(Reason::BadJournal));
    tab.append(place, "b");
    assert_eq!(tab.beside().read(place), "0:b");
}

/// Housekeeping could otherwise try for ever to reach an offset that is not there.
#[test]
fn offsets_of_a_partition_that_are_out_of_order_are_damage() {
    let cleanup = |compacted| [0, 0, 0, 0, 0, 0, 0, compacted, 0, 0, 0];
    let partition = |[start, compacted, paged, folded, end]: [u8; 5], open: [u8; 2]| {
        let runs = open.map(|first| [first, first, end, 0]).concat();
        [&[7, 0, 0, start, end, folded, 0, 0, 0, 2][..], &runs, &[paged, 0], &cleanup(compacted)].concat()
    };
    let (trimmed, compacted) = (|start| vec![12, 0, 0, start], |to| [&[13, 0, 0][..], &cleanup(to)].concat());
    for (change, is_sound) in [
        (partition([2, 2, 2, 2, 4], [2, 3]), true),
        (partition([3, 2, 2, 2, 4], [2, 3]), false),
        (partition([2, 3, 2, 4, 4], [2, 3]), false),
        (partition([2, 2, 3, 2, 4], [2, 3]), false),
        (partition([2, 2, 2, 1, 4], [2, 3]), false),
        (partition([2, 2, 2, 5, 4], [2, 3]), false),
        (partition([2, 2, 2, 2, 4], [3, 2]), false),
        (partition([2, 2, 2, 2, 4], [2, 5]), false),
        (trimmed(2), true),
        (trimmed(3), false),
        (compacted(1), true),
        (compacted(2), false),
    ] {
        let (mut tab, place) = Tab::with_topic();
        tab.segment(place, "a");
        tab.append(place, "b");
        append_frame(&mut tab, &change);
        assert_eq!(reason(tab.write(&[])), (!is_sound).then_some(Reason::BadJournal), "{change:?}");
    }
}

#[test]
fn checkpoint_that_cannot_be_decoded_is_no_checkpoint() {
    let (store, _) = sample();
    for change in [(|value| value.truncate(8)) as fn(&mut Vec<u8>), |value| value.push(0)] {
        assert_eq!(reason(altered(&store, "c0", change).inventory()), Some(Reason::NoCheckpoint));
    }
}

#[test]
fn segment_cut_short_under_a_good_checksum_is_damage() {
    let (store, place) = sample();
    let key = &store.keys('s')[1];
    for length in 6..store.0[key].len() {
        let mut tab = altered(&store, key, |value| value.truncate(length));
        assert_eq!(read_past_damage(&mut tab, from(place, 2)), "[2..4] 4:e 5:f 6:g 7:h 8:i", "cut to {length}");
    }
}

#[test]
fn batch_outside_its_segment_is_damage() {
    let (store, place) = sample();
    let key = &store.keys('s')[1];
    // The segment ends with one batch of 77 bytes, whose first eight are its base offset.
    let base_at = store.0[key].len() - 77 + 7;
    for base in [1, 3] {
        let mut tab = altered(&store, key, |value| value[base_at] = base);
        assert_eq!(read_past_damage(&mut tab, from(place, 2)), "[2..4] 4:e 5:f 6:g 7:h 8:i");
    }
}

#[test]
fn check_finds_a_batch_whose_own_crc_is_wrong() {
    let (store, place) = sample();
    let mut tab = altered(&store, &store.keys('s')[0], |value| *value.iter_mut().nth_back(1).unwrap() = b'x');
    assert_eq!(read_past_damage(&mut tab, all(place, Want::Check)), "[0..2]");
}

/// A log with every kind of value in the store, and every kind of state in both the checkpoint and the frames.
fn busy_log() -> (Store, [TopicPartition; 2]) {
    let mut tab = Tab::new();
    let retention = Some(Retention { ms: Some(900), bytes: Some(900), consumed_by: Vec::new() });
    let places = tab.topic_like(TopicSpec { retention, compact: Some(true), index: Some(true), ..spec("t") });
    tab.abort_many(places[0], 32);
    for (id, place) in [(1, places[0]), (2, places[1])] {
        tab.fold();
        tab.segment(place, "k=1 k= j=2");
        let mut member = Member::joined(&tab, id, place);
        let producer = member.tab.producer(&format!("p{id}"));
        member.tab.send([publish_from(producer, place, 0, "a"), mirror(place, "b", "source", None, id)]);
        member.tab.leave_open(&format!("q{id}"), place, "c");
        tab.abort_many(place, 1);
        tab.ok(trim(place, 1));
    }
    (tab.store().clone(), places)
}

/// Reads, writes and keeps house. Returns whether the log was writable.
fn exercise(tab: &mut Tab, places: [TopicPartition; 2]) -> bool {
    for (place, want) in places.into_iter().flat_map(|place| [Want::Records, Want::Count].map(|want| (place, want))) {
        read_past_damage(tab, all(place, want));
    }
    tab.at(10_000);
    let sent = tab.request([publish(places[0], "a").and(places[1], "b"), open_producer(Some("q1")).into()]);
    if tab.write(&[sent]).is_err() {
        return false;
    }
    tab.maintain();
    let sent = tab.request([Call::DeleteTopic("t".into()).into()]);
    tab.write(&[sent]).is_ok()
}

#[test]
fn no_stored_bytes_can_make_the_core_panic() {
    let (store, places) = busy_log();
    let mut random = Random(15);
    let mut writable = 0;
    for kind in ['c', 'j', 's', 'a'].repeat(400) {
        let keys = store.keys(kind);
        let key = &keys[if kind == 'c' { 0 } else { random.index(keys.len()) }];
        let mut tab = altered(&store, key, |value| {
            let (at, any) = (6 + random.index(value.len() - 6), random.next() as u8);
            value[at] = random.pick(&[0, 1, 0x7f, 0xff, any, value[at] ^ 1]);
        });
        writable += usize::from(exercise(&mut tab, places));
    }
    assert!((800..1500).contains(&writable), "{writable} logs of 1,600 got as far as housekeeping");
}
