//! Compressed segments: when they are written, how they are counted, and how far one may expand.

use crate::calls::*;
use crate::damage::read_past_damage;
use crate::nonsense::altered;
use crate::rig::Random;
use crate::tab::Tab;
use fencelog::Retention;
use fencelog::format::envelope::{Kind, seal};
use fencelog::format::segment::Summary;
use fencelog::ids::TopicPartition;
use fencelog::store::Sink;
use fencelog::write::TopicSpec;

fn text(bytes: usize) -> String {
    "text".repeat(bytes / 4)
}

fn summaries(tab: &Tab) -> Vec<Summary> {
    tab.store().keys('s').iter().map(|key| Summary::from_key(key.as_bytes()).unwrap()).collect()
}

fn is_compressed(segment: &Summary) -> bool {
    segment.saved_bytes > 0
}

/// A compressed segment with the offset 0, and then a record in the journal.
fn sample() -> (Tab, TopicPartition) {
    let (mut tab, place) = Tab::with_topic();
    tab.segment(place, &text(1000));
    tab.append(place, "next");
    (tab, place)
}

#[test]
fn segment_is_compressed_only_where_that_pays() {
    let a_tenth_text = format!("#9000 {}", text(1000));
    for (words, expected) in [
        (text(1000), true),
        (text(2_000_000), true),
        (text(100), false),
        (text(2 << 20), false),
        ("#1000".into(), false),
        (a_tenth_text, false),
    ] {
        let (mut tab, place) = Tab::with_topic();
        tab.segment(place, &words);
        assert_eq!(summaries(&tab).iter().map(is_compressed).collect::<Vec<_>>(), [expected], "{}", words.len());
        assert!(tab.beside().read(place).replace("1:", "") == format!("0:{words}"));
    }
}

#[test]
fn stored_bytes_follow_compressed_segments_through_merges_compaction_and_trims() {
    let mut tab = Tab::new();
    let [place] = tab.topic_like(TopicSpec { compact: Some(true), ..spec("t") });
    let check = |tab: &mut Tab| {
        let segments: u64 = summaries(tab).iter().map(|segment| segment.bytes - segment.saved_bytes).sum();
        let journal = ['j', 'c'].map(|kind| tab.store().bytes(kind) as u64);
        let expected = segments + journal[0] + journal[1];
        assert_eq!([tab.describe().stored_bytes, tab.beside().describe().stored_bytes], [expected; 2]);
        assert!(expected < 5000, "{expected}");
    };
    for round in 0..24 {
        tab.append(place, &format!("k{}={}", round % 5, text(if round % 8 == 0 { 40_000 } else { 2000 })));
        tab.fold();
        check(&mut tab);
        if round % 6 == 5 {
            tab.maintain();
            check(&mut tab);
            tab.ok(trim(place, round - 1));
            tab.housekeep();
            check(&mut tab);
        }
    }
    // These are too large to be merged, so the trim deletes some segments and leaves others.
    (0..4).for_each(|_| tab.append(place, &text(40_000)));
    tab.ok(trim(place, 26));
    tab.housekeep();
    assert_eq!(tab.segments(), [(26, 27), (27, 28)]);
    check(&mut tab);
}

#[test]
fn retention_counts_records_as_they_are_before_compression() {
    let mut tab = Tab::new();
    let retention = Some(Retention { bytes: Some(100_000), ..Retention::default() });
    let [place] = tab.topic_like(TopicSpec { retention, ..spec("t") });
    (0..10).for_each(|_| tab.append(place, &text(40_000)));
    tab.maintain();
    assert_eq!(tab.bounds(place), [7, 10, 10]);
}

#[test]
fn segment_is_bulk_by_its_size_before_compression() {
    struct Bulk(Option<bool>);
    impl Sink for Bulk {
        fn put(&mut self, _: &str, _: &[u8], bulk: bool) {
            self.0 = Some(bulk);
        }
        fn delete(&mut self, _: std::ops::Range<String>) {}
    }
    let model = summaries(&sample().0).remove(0);
    for (bytes, expected) in [(16_383, false), (16_384, true)] {
        let mut sink = Bulk(None);
        Summary { bytes, ..model.clone() }.put(&vec![0; bytes as usize], &mut sink);
        assert_eq!(sink.0, Some(expected));
    }
}

#[test]
fn block_is_damage_unless_it_expands_to_what_its_key_says_and_within_the_bound() {
    let model = summaries(&sample().0).remove(0);
    let opened = |real_bytes: usize, bytes: u64| {
        let block = lz4_flex::block::compress(&vec![0; real_bytes]);
        let segment = Summary { bytes, saved_bytes: bytes - block.len() as u64, ..model.clone() };
        segment.open(&seal(Kind::Compressed, &segment.key(), &block)).is_ok()
    };
    assert!(opened(5000, 5000) && opened(2 << 20, 2 << 20));
    assert!(!opened(5000, 4999) && !opened(5000, 5001));
    assert!(!opened((2 << 20) + 1, (2 << 20) + 1) && !opened(5000, 1 << 50));
}

#[test]
fn nonsense_in_a_block_under_a_good_checksum_harms_no_other_record() {
    let (tab, place) = sample();
    let (store, mut random) = (tab.store().clone(), Random(16));
    let key = &store.keys('s')[0];
    let mut damaged = 0;
    for at in (6..store.0[key].len()).flat_map(|at| [at; 8]) {
        let mut tab = altered(&store, key, |value| value[at] = random.next() as u8);
        let found = read_past_damage(&mut tab, from(place, 0));
        assert!(found.ends_with("1:next"), "byte {at}: {found}");
        damaged += usize::from(found.starts_with("[0..1]"));
    }
    assert!(damaged > 400, "{damaged}");
}
