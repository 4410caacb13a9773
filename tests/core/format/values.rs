//! Stored values: the envelope, and the segments and pages inside it.

use super::batches::encode;
use super::{hex, plain_crc32c};
use crate::notation::records;
use crate::rig::{Random, Store, Writes, reseal};
use fencelog::format::aborted::{Aborted, Page};
use fencelog::format::batch::{Author, Batch, write_marker};
use fencelog::format::envelope::{Kind, Unreadable, open, seal};
use fencelog::format::segment::{StampedBatch, Summary, batches_from};
use fencelog::ids::{Epoch, MAX_SAFE_INTEGER, Offset, Pid, Time, TopicId, TopicPartition};

const PLACE: TopicPartition = TopicPartition { topic: TopicId(1), partition: 2 };

/// Batches at the offsets 4..6 and 6..7, of 85 and 77 bytes, and then a marker.
fn batches() -> Vec<u8> {
    let mut batches = Vec::new();
    for (appended_at, base, words) in [(100, 4, "a@10 b@30"), (200, 6, "c@20")] {
        StampedBatch::begin(&mut batches, Time(appended_at));
        batches.extend(encode(base, Author::default(), &records(words)));
    }
    StampedBatch::begin(&mut batches, Time(300));
    write_marker(&mut batches, Offset(7), (Pid(0), Epoch(0)), true, Time(300));
    batches
}

fn stored(put: impl FnOnce(&mut Writes)) -> (String, Vec<u8>) {
    let (mut store, mut writes) = (Store::default(), Writes::default());
    put(&mut writes);
    store.commit(writes);
    store.0.pop_first().unwrap()
}

#[test]
fn envelope_is_a_checksum_a_version_and_a_kind() {
    let value = seal(Kind::Frame, &300_u64, b"rest");
    assert_eq!(value[4..], hex("02 6a ac02 72657374"));
    assert_eq!(value[..4], plain_crc32c(&value[4..]).to_le_bytes());
    assert_eq!(open(Kind::Frame, &value), Ok(&value[6..]));
    assert_eq!(open(Kind::Checkpoint, &value), Err(Unreadable::Damaged));
}

#[test]
fn any_flipped_bit_or_lost_byte_is_damage_and_never_a_newer_format() {
    let mut random = Random(8);
    for _ in 0..20 {
        let value = seal(Kind::Segment, &(), &random.bytes(40));
        for bit in 0..8 * value.len() {
            let mut flipped = value.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(open(Kind::Segment, &flipped), Err(Unreadable::Damaged));
            assert_eq!(open(Kind::Segment, &value[..bit / 8]), Err(Unreadable::Damaged));
        }
    }
}

#[test]
fn every_version_so_far_is_read_and_only_a_higher_one_is_newer() {
    let newer = Err(Unreadable::Newer { version: 3 });
    for (version, expected) in [(0, Err(Unreadable::Damaged)), (1, Ok(&b"body"[..])), (2, Ok(b"body")), (3, newer)] {
        let mut value = seal(Kind::Frame, &(), b"body");
        value[4] = version;
        reseal(&mut value);
        assert_eq!(open(Kind::Frame, &value), expected);
    }
}

#[test]
fn summary_counts_records_and_timestamps_without_markers() {
    let (batches, offsets) = (batches(), Offset(3)..Offset(8));
    let mut summary = Summary::of(PLACE, offsets.clone(), &batches);
    let (appended_at, max_timestamp) = (Time(300), Time(30));
    let expected =
        Summary { place: PLACE, offsets, bytes: 248, records: 3, appended_at, max_timestamp, saved_bytes: 0 };
    assert_eq!(summary, expected);
    let (key, value) = stored(|sink| summary.put(&batches, sink));
    assert_eq!((key, summary.open(&value)), (summary.key(), Ok(batches.into())));
    assert!(Summary { records: 4, ..summary }.open(&value).is_err());
}

#[test]
fn entries_are_dropped_only_when_wholly_below_an_offset() {
    let batches = batches();
    assert_eq!([0, 5, 6, 7, 8].map(|offset| batches_from(&batches, Offset(offset)).len()), [248, 248, 163, 86, 0]);
}

#[test]
fn time_of_appending_is_a_safe_integer() {
    for (time, is_valid) in [(MAX_SAFE_INTEGER, true), (MAX_SAFE_INTEGER + 1, false)] {
        let stamped = [&time.to_be_bytes(), &batches()[8..]].concat();
        assert_eq!(StampedBatch::parse(&mut stamped.as_slice()).is_ok(), is_valid);
    }
}

#[test]
fn page_is_keyed_by_its_end() {
    let transactions = vec![Aborted { pid: Pid(3), first: Offset(4), marker: Offset(9) }];
    let page = Page { place: PLACE, from: Offset(5), to: Offset(16), transactions };
    let (key, value) = stored(|sink| page.put(sink));
    assert_eq!((key.as_str(), &value[4..]), ("a.11.12.210", &hex("02 61 0102 05 10 01 030409")[..]));
    assert_eq!(Page::open(&value), Ok(page));
}

#[test]
fn aborted_range_runs_from_its_first_record_up_to_its_marker() {
    let aborted = Aborted { pid: Pid(3), first: Offset(4), marker: Offset(9) };
    let covers = |(pid, base)| {
        let bytes = encode(base, Author { producer: Some((Pid(pid), Epoch(0))), ..Author::default() }, &records("a"));
        aborted.covers(&Batch::parse(&mut bytes.as_slice()).unwrap())
    };
    assert_eq!([(3, 3), (3, 4), (3, 8), (3, 9), (2, 5)].map(covers), [false, true, true, false, false]);
    let overlaps = |(from, to)| aborted.overlaps(Offset(from), Offset(to));
    assert_eq!([(0, 4), (0, 5), (8, 20), (9, 20)].map(overlaps), [false, true, true, false]);
}
