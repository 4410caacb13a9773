//! Small segments merge.

use super::*;
use fencelog::Reason;
use fencelog::write::{Call, Room};

#[test]
fn small_records_over_many_partitions_leave_few_segments_in_each() {
    let mut tab = Tab::new();
    let places: [_; 256] = tab.topic("t");
    for place in places.into_iter().cycle().take(4200) {
        tab.append(place, "a");
        tab.housekeep();
    }
    assert!(tab.segments().len() <= 7 * 256, "{}", tab.segments().len());
    tab.maintain();
    assert_eq!((tab.segments().len(), tab.maintain()), (256, 0));
    assert!(offsets(&mut tab, places[0]).into_iter().eq(0..17));
}

#[test]
fn merging_writes_each_byte_a_few_times_and_keeps_the_count_of_segments_low() {
    let ((mut tab, place), mut meter) = (Tab::with_topic(), Meter::default());
    for _ in 0..500 {
        tab.segment(place, "#80");
        meter.housekeep(&mut tab);
        assert!(tab.segments().len() <= 14, "{:?}", tab.segments());
    }
    assert!(meter.written_bytes < 5 * tab.store().bytes('s'), "{meter:?} for {}", tab.store().bytes('s'));
    assert!(offsets(&mut tab, place).into_iter().eq(0..500));
}

#[test]
fn large_segments_are_left_unread_and_any_backlog_is_merged() {
    let ((mut tab, place), mut meter) = (Tab::with_topic(), Meter::default());
    (0..2).for_each(|_| tab.segment(place, "a"));
    (0..300).for_each(|_| tab.append(place, "#33000"));
    (0..300).for_each(|_| tab.segment(place, "a"));
    meter.round(&mut tab, true);
    let segments = tab.segments();
    assert_eq!((segments.len(), segments[0], segments[301]), (302, (0, 2), (302, 602)));
    assert!(meter.read_bytes < 100_000, "{meter:?}");
}

#[test]
fn merged_segment_still_hides_what_was_aborted_or_trimmed() {
    let (mut tab, place) = Tab::with_topic();
    tab.append(place, "#10000");
    tab.segment(place, "trimmed a");
    let open = tab.leave_open("p", place, "aborted");
    tab.segment(place, "b");
    tab.ok(trim(place, 2));
    tab.maintain();
    assert_eq!(tab.segments(), [(0, 5)]);
    assert!(stored_bytes(&tab) < 1000);
    tab.ok(Call::Abort(open));
    assert_eq!(tab.read(place), "2:a 4:b");
}

#[test]
fn damaged_segment_is_reported_and_left_and_those_after_it_merge() {
    let (mut tab, place) = Tab::with_topic();
    (0..3).for_each(|_| tab.segment(place, "a"));
    let key = tab.store().keys('s').remove(1);
    tab.store().0.insert(key, Vec::new());
    tab.maintain();
    tab.segment(place, "b");
    tab.maintain();
    assert_eq!(tab.segments(), [(0, 1), (1, 2), (2, 4)]);
    assert_eq!(tab.damage.iter().map(|damage| damage.reason()).collect::<Vec<_>>(), [Reason::BadSegment]);
}

#[test]
fn nothing_is_merged_on_a_full_store() {
    let (mut tab, place) = Tab::with_topic();
    (0..7).for_each(|_| tab.segment(place, "a"));
    tab.room = Room::Full;
    assert!(tab.housekeep() > 0);
    assert_eq!((tab.segments().len(), tab.housekeep()), (7, 0));
}
